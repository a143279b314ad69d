package load

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

// A Survey is what one reading of a whole data file found.
type Survey struct {
	File        fileVersion
	Records     int
	Length      time.Duration // from the first timestamp to the last
	BlockTokens int           // what each of a trace's hash_ids stands for
	unitInDoubt bool          // its timestamps are read as milliseconds, but look like seconds
	untimed     error         // why its times cannot be replayed
}

// doubtfulGap is the mean gap below which a trace that is unlike Mooncake's, by
// its block size or by fractions in its timestamps, may well be in seconds.
const doubtfulGap = 10 * time.Millisecond

type fileVersion struct {
	Path           string
	Size, Modified int64
}

var surveys sync.Map // fileVersion to Survey

// Surveys lists the data files that this process has read to their end.
func Surveys() (all []Survey) {
	for _, s := range surveys.Range {
		all = append(all, s.(Survey))
	}
	return all
}

// Trust takes over the surveys of a process that has found the same workload
// valid, so that a large file is not read to its end again for each round.
func Trust(known []Survey) {
	for _, s := range known {
		surveys.Store(s.File, s)
	}
}

func surveyFile(path string) (Survey, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Survey{}, err
	}
	if !info.Mode().IsRegular() {
		return Survey{}, fmt.Errorf("%s is not a regular file", path)
	}
	version := fileVersion{path, info.Size(), info.ModTime().UnixNano()}
	if known, ok := surveys.Load(version); ok {
		return known.(Survey), nil
	}
	d, err := openDataset(path)
	if err != nil {
		return Survey{}, err
	}
	defer d.close()
	s := Survey{File: version}
	var first time.Duration
	blocks, assumed, fractions := newBlockFit(), false, false
	for ; ; s.Records++ {
		r, err := d.next()
		if errors.Is(err, io.EOF) {
			s.BlockTokens = blocks.size()
			s.unitInDoubt = assumed && (fractions || s.BlockTokens != mooncakeBlock) &&
				s.Length > 0 && s.Length < time.Duration(s.Records-1)*doubtfulGap
			surveys.Store(version, s)
			return s, nil
		}
		if err != nil {
			return Survey{}, err
		}
		at := r.turns[0].at
		blocks.add(r.inputTokens, len(r.blocks))
		assumed, fractions = r.unitAssumed, fractions || at%time.Millisecond != 0
		if s.Records == 0 {
			first = at
		}
		switch {
		case s.untimed != nil:
		case !r.timed:
			s.untimed = d.locate(errors.New("the record has no timestamp"))
		case at-first < s.Length:
			s.untimed = d.locate(errors.New("the timestamp is earlier than the one before"))
		}
		s.Length = at - first
	}
}
