package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/kgroups/kgroups/internal/testing/kafkatest"
)

func saveFile(t kafkatest.T, path string, content []byte) string {
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func compressFile(t kafkatest.T, path string) string {
	content, err := os.ReadFile(path)
	must(t, err)
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = writer.Write(content)
	must(t, errors.Join(err, writer.Close()))
	return saveFile(t, path+".gz", compressed.Bytes())
}

// writeSavedTable saves the last commits as kafka-consumer-groups.sh --describe --all-groups prints them.
func (w workload) writeSavedTable(t kafkatest.T) string {
	const layout = "%-15v %-15v %-10v %-15v %-15v %-15v %-15v %-15v %v\n"
	var text []byte
	for group := range w.groups {
		text = fmt.Appendf(text, "\nConsumer group '%s' has no active members.\n\n", groupName(group))
		text = fmt.Appendf(text, layout, "GROUP", "TOPIC", "PARTITION", "CURRENT-OFFSET", "LOG-END-OFFSET", "LAG", "CONSUMER-ID", "HOST", "CLIENT-ID")
		for partition, offset := range w.positions(group) {
			text = fmt.Appendf(text, layout, groupName(group), w.topicOf(group), partition, offset, recordsPerPartition, recordsPerPartition-offset, "-", "-", "-")
		}
	}
	return saveFile(t, filepath.Join(t.TempDir(), "saved.txt"), text)
}

// writeSparkCheckpoint saves a query that reads every topic, with as many batches as Spark keeps by default.
func (w workload) writeSparkCheckpoint(t kafkatest.T) string {
	topics := map[string]map[int]int64{}
	for topic := range w.topics {
		topics[topicName(topic)] = maps.Collect(slices.All(w.positions(topic)))
	}
	source, err := json.Marshal(topics)
	must(t, err)
	dir := t.TempDir()
	for batch := range 100 {
		saveFile(t, filepath.Join(dir, "offsets", strconv.Itoa(batch)), append([]byte("v1\n{}\n"), source...))
		saveFile(t, filepath.Join(dir, "commits", strconv.Itoa(batch)), []byte("v1\n{}"))
	}
	return dir
}

// writeContexts saves a config file with the context "other", and more contexts for completion to offer.
func writeContexts(t kafkatest.T, other string, more int) string {
	text := fmt.Appendf(nil, "version: 1\ncontexts:\n  other:\n    bootstrap-server: %s\n", other)
	for i := range min(more, 500) {
		text = fmt.Appendf(text, "  context-%03d:\n    bootstrap-server: %s\n", i, other)
	}
	return saveFile(t, filepath.Join(t.TempDir(), "config.yaml"), text)
}
