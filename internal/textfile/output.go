package textfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// An Output is a file that a user named for a command's results.
//
// A regular file is written under another name, and takes its place only at
// [Output.Commit], so that a failure leaves the previous one. Symbolic links
// and permissions stay. Pipes, devices and /dev/stdout are written directly.
type Output struct {
	path   string
	target string   // the regular file to replace; empty when writing directly
	file   *os.File // for a regular file, nil until the first write
	err    error    // of the first write that failed
}

// OpenOutput makes the folders of path, and finds out now whether it can be written.
func OpenOutput(path string) (*Output, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	o := &Output{path: path}
	info, err := os.Stat(path)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, std := range []*os.File{os.Stdout, os.Stderr} {
		if own, err := std.Stat(); err == nil && exists && os.SameFile(info, own) {
			o.file = std // opening it again would write over what is printed
			return o, nil
		}
	}
	if !exists || info.Mode().IsRegular() {
		if o.target, err = followLinks(path); err != nil {
			return nil, err
		}
	}
	if exists {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return nil, err
		}
		if o.target == "" {
			o.file = f
			return o, nil
		}
		f.Close()
	}
	_, err = o.Write(nil)
	o.Discard()
	return o, err
}

// followLinks returns the file that path stands for, which need not exist. It
// returns "" for an open descriptor, such as /dev/fd/3.
func followLinks(path string) (string, error) {
	for {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
		if err != nil || dir == "/dev/fd" || strings.HasPrefix(dir, "/proc/") {
			return "", err
		}
		link, err := os.Readlink(filepath.Join(dir, name))
		if err != nil { // it is no link
			return filepath.Join(dir, name), nil
		}
		if path = link; !filepath.IsAbs(link) {
			path = dir + string(filepath.Separator) + link
		}
	}
}

// Write implements [io.Writer]. After a failure it writes no more.
func (o *Output) Write(p []byte) (n int, err error) {
	if o.err == nil && o.file == nil {
		o.err = o.startDraft()
	}
	if o.err == nil {
		n, o.err = o.file.Write(p)
	}
	return n, o.explain(o.err)
}

func (o *Output) startDraft() (err error) {
	draft := filepath.Join(filepath.Dir(o.target), "goodput-"+rand.Text()+".partial")
	if o.file, err = os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return err
	}
	if previous, err := os.Stat(o.target); err == nil {
		return o.file.Chmod(previous.Mode().Perm())
	}
	return nil
}

// Commit finishes the file, unless a write has failed.
func (o *Output) Commit() error {
	defer o.Discard()
	if o.target == "" {
		return o.explain(o.err)
	}
	if _, err := o.Write(nil); err != nil {
		return err
	}
	if err := cmp.Or(o.file.Sync(), o.file.Close()); err != nil {
		return o.explain(err)
	}
	return o.explain(os.Rename(o.file.Name(), o.target))
}

// Save writes data and commits it.
func (o *Output) Save(data []byte) error {
	_, err := o.Write(data)
	return cmp.Or(err, o.Commit())
}

// Discard drops what has not been committed. It may be called on nil, and more than once.
func (o *Output) Discard() {
	if o == nil || o.file == nil || o.file == os.Stdout || o.file == os.Stderr {
		return
	}
	o.file.Close()
	if o.target != "" {
		os.Remove(o.file.Name())
		o.file = nil
	}
}

// explain names the user's file in place of the draft.
func (o *Output) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writing %s: %w", o.path, cmp.Or(errors.Unwrap(err), err))
}

// Save writes data to path through an [Output].
func Save(path string, data []byte) error {
	o, err := OpenOutput(path)
	if err != nil {
		return err
	}
	return o.Save(data)
}
