package build

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// CacheDir returns a folder for what is worth keeping between runs and safe to lose.
func CacheDir(name string) (string, error) {
	return filepath.Join(userCache, "goodput", name), errNoCache
}

// cacheFor makes a folder among those of a kind, and removes the others after a week without use.
func cacheFor(kind, name string) (string, error) {
	all, err := CacheDir(kind)
	if err != nil {
		return "", err
	}
	home := filepath.Join(all, name)
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	if err := os.Chtimes(home, time.Time{}, time.Now()); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(all)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > 7*24*time.Hour {
			_ = os.RemoveAll(filepath.Join(all, e.Name())) // the next run tries again
		}
	}
	return home, err
}

func digest(words ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return hex.EncodeToString(sum[:6])
}
