package process

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// tryLock returns nil and no error while someone else holds the lock.
func tryLock(dir string) (io.Closer, error) {
	const (
		deleteOnClose    = 0x04000000
		sharingViolation = syscall.Errno(32)
	)
	path := filepath.Join(dir, "goodput.lock")
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := syscall.CreateFile(name, syscall.GENERIC_WRITE, 0, nil, syscall.OPEN_ALWAYS, deleteOnClose, 0)
	switch {
	case err == nil:
		return os.NewFile(uintptr(handle), path), nil
	case errors.Is(err, sharingViolation), errors.Is(err, syscall.ERROR_ACCESS_DENIED): // the latter while it is being deleted
		return nil, nil
	}
	return nil, &os.PathError{Op: "lock", Path: path, Err: err}
}
