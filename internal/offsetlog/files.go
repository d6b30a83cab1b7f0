package offsetlog

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/magiconair/properties"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/segment"
)

func (l *Log) openFiles(paths []string, wanted []int32) error {
	folders, notes, err := segment.Find(paths, cluster.OffsetsTopic)
	if err != nil {
		return err
	}
	if l.ClusterID, err = clusterIDOf(folders); err != nil {
		return err
	}
	l.Notes = notes
	replicas := map[int32][]segment.Folder{}
	for _, folder := range folders {
		if folder.Topic == cluster.OffsetsTopic {
			replicas[folder.Partition] = append(replicas[folder.Partition], folder)
			continue
		}
		if !holdsGroups(&folder) {
			return fmt.Errorf("%s holds no records of %s; `kgroups dump` reads the files of any topic", folder.Path, cluster.OffsetsTopic)
		}
		l.addFolder(-1, folder)
	}
	numbers := slices.Sorted(maps.Keys(replicas))
	for _, number := range numbers {
		if wanted == nil || slices.Contains(wanted, number) {
			merged, notes, err := segment.Merge(replicas[number])
			if err != nil {
				return err
			}
			l.Notes = append(l.Notes, notes...)
			l.addFolder(number, merged)
		}
	}
	if len(l.partitions) == 0 {
		return fmt.Errorf("the files lack partition %d of %s, which holds the group; look on another broker", wanted[0], cluster.OffsetsTopic)
	}
	if n := len(numbers); n > 0 && wanted == nil && int(numbers[n-1]) >= n {
		l.Notes = append(l.Notes, fmt.Sprintf("the files hold %d of at least %d partitions of %s, so the groups of the others are not among them",
			n, numbers[n-1]+1, cluster.OffsetsTopic))
	}
	return nil
}

func (l *Log) addFolder(number int32, folder segment.Folder) {
	l.partitions = append(l.partitions, &partition{number: number, start: max(folder.Files[0].BaseOffset, 0), folder: &folder})
	l.progress.total.Add(folder.Size())
}

// clusterIDOf reads the id that each broker keeps beside its partition folders.
func clusterIDOf(folders []segment.Folder) (id string, err error) {
	loader, seen := properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}, map[string]bool{}
	for _, folder := range folders {
		path := filepath.Join(folder.Path, "..", "meta.properties")
		if seen[path] {
			continue
		}
		seen[path] = true
		meta, err := loader.LoadFile(path)
		if err != nil {
			continue // Copies often lack it.
		}
		other := meta.GetString("cluster.id", id)
		if id != "" && other != id {
			return "", fmt.Errorf("the folders are from two clusters, %s and %s; give those of one", id, other)
		}
		id = other
	}
	return id, nil
}

// holdsGroups judges a folder whose name does not tell by its first key.
func holdsGroups(folder *segment.Folder) bool {
	fits, d := true, newDecoder()
	_ = folder.Scan(0, oneBuffer(), func(run segment.Run, _ *segment.Damage) error { // The real read reports faults.
		for _, batch := range run.Batches() {
			if d.records.Reset(batch); !batch.Control() && d.records.Next() {
				d.decodeKey()
				fits = d.record.HasGroup && d.record.Err == nil
				return io.EOF
			}
		}
		return nil
	})
	return fits
}
