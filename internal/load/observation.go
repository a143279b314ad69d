package load

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/goodput/goodput/internal/textfile"
)

// An Observation is a /predict body, made from a folder.
type Observation struct {
	Body    []byte
	Cameras []string // sorted
	Files   []string // all that were read
}

// ReadObservation reads dir/observation.json and the images that it names.
func ReadObservation(dir string) (Observation, error) {
	path := filepath.Join(dir, "observation.json")
	data, err := textfile.Read(path)
	if err != nil {
		return Observation{}, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return Observation{}, fmt.Errorf("%s is not a JSON object: %w", path, err)
	}
	body := map[string]json.RawMessage{}
	for _, name := range []string{"state", "instruction", "embodiment", "state_dtype"} {
		if body[name] = fields[name]; body[name] == nil {
			return Observation{}, fmt.Errorf("%s has no %q", path, name)
		}
	}
	var cameras map[string][]string
	if json.Unmarshal(fields["cameras"], &cameras) != nil || len(cameras) == 0 {
		return Observation{}, fmt.Errorf(`%s: "cameras" must map each camera's name to a list of image files`, path)
	}

	o := Observation{Cameras: slices.Sorted(maps.Keys(cameras)), Files: []string{path}}
	images := map[string][][]byte{} // which JSON writes in base64
	for _, camera := range o.Cameras {
		if len(cameras[camera]) == 0 {
			return Observation{}, fmt.Errorf("%s: camera %q has no images", path, camera)
		}
		for _, name := range cameras[camera] {
			// A folder from elsewhere must not be able to name any file on this machine for upload.
			if !filepath.IsLocal(name) {
				return Observation{}, fmt.Errorf("%s: image %q is outside the folder", path, name)
			}
			file := filepath.Join(dir, name)
			image, err := os.ReadFile(file)
			if err != nil {
				return Observation{}, fmt.Errorf("camera %q: %w", camera, err)
			}
			images[camera] = append(images[camera], image)
			o.Files = append(o.Files, file)
		}
	}
	if body["images"], err = json.Marshal(images); err != nil {
		return Observation{}, err
	}
	o.Body, err = json.Marshal(body)
	return o, err
}
