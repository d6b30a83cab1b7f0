package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/kafkatest"
)

const (
	offsetsTopic      = "__consumer_offsets"
	offsetsPartitions = 50
	firstSegment      = "00000000000000000000.log"
)

func partitionFolder(partition int) string { return fmt.Sprint(offsetsTopic, "-", partition) }

// saveLog writes a log folder from the segment of each partition, and returns
// it as "log", for kgroups, and "segments", for Kafka's dump tool.
func saveLog(t kafkatest.T, segment func(partition int) []byte) variables {
	dir := t.TempDir()
	var segments []string
	for partition := range offsetsPartitions {
		file := filepath.Join(dir, partitionFolder(partition), firstSegment)
		must(t, os.Mkdir(filepath.Dir(file), 0o700))
		must(t, os.WriteFile(file, segment(partition), 0o600))
		segments = append(segments, file)
	}
	return variables{"log": dir, "segments": strings.Join(segments, ",")}
}

// copyLog saves the brokers' own files, before any scenario writes more.
func copyLog(t kafkatest.T, cluster *kafkatest.Cluster) variables {
	return saveLog(t, func(partition int) []byte {
		for _, broker := range cluster.Brokers {
			if data, err := os.ReadFile(filepath.Join(broker.DataDir(), partitionFolder(partition), firstSegment)); err == nil {
				return data
			}
		}
		t.Fatalf("no broker holds %s", partitionFolder(partition))
		return nil
	})
}

// writeLog makes the workload's offsets log without a broker, which cannot be told how to batch.
func (w workload) writeLog(t kafkatest.T, batchSize int, codec kgo.CompressionCodec) variables {
	compressor, err := kgo.DefaultCompressor(codec)
	must(t, err)
	return saveLog(t, func(partition int) []byte {
		var segment []byte
		var next int64
		for behind := w.commits - 1; behind >= 0; behind-- {
			for group := range w.groups {
				if offsetsPartition(groupName(group)) != partition {
					continue
				}
				for records := range slices.Chunk(w.commitRecords(group, int64(behind)), batchSize) {
					segment = appendBatch(segment, next, records, compressor)
					next += int64(len(records))
				}
			}
		}
		return segment
	})
}

// offsetsPartition is where Kafka keeps a group with an ASCII name.
func offsetsPartition(group string) int {
	var hash int32
	for _, char := range group {
		hash = 31*hash + char
	}
	return int(max(hash, -hash)) % offsetsPartitions
}

func (w workload) commitRecords(group int, behind int64) []kmsg.Record {
	records := make([]kmsg.Record, w.partitions)
	key := kmsg.OffsetCommitKey{Version: 1, Group: groupName(group), Topic: w.topicOf(group)}
	value := kmsg.OffsetCommitValue{Version: 3, LeaderEpoch: -1, CommitTimestamp: time.Now().UnixMilli()}
	for partition := range records {
		key.Partition, value.Offset = int32(partition), w.offset(group, partition)-behind
		records[partition] = kmsg.Record{Key: key.AppendTo(nil), Value: value.AppendTo(nil)}
	}
	return records
}

func appendBatch(segment []byte, firstOffset int64, records []kmsg.Record, compressor kgo.Compressor) []byte {
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		FirstOffset: firstOffset, Magic: 2, LastOffsetDelta: int32(len(records) - 1), NumRecords: int32(len(records)),
		FirstTimestamp: now, MaxTimestamp: now, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}
	for i, record := range records {
		record.OffsetDelta = int32(i)
		record.Length = int32(len(record.AppendTo(nil)) - 1) // less the one byte of a zero length
		batch.Records = record.AppendTo(batch.Records)
	}
	if compressor != nil {
		compressed, codec := compressor.Compress(new(bytes.Buffer), batch.Records)
		batch.Records, batch.Attributes = compressed, int16(codec)
	}
	const lengthAt, lengthEnd, checksumAt, checksumEnd = 8, 12, 17, 21
	encoded := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[lengthAt:], uint32(len(encoded)-lengthEnd))
	binary.BigEndian.PutUint32(encoded[checksumAt:], crc32.Checksum(encoded[checksumEnd:], crc32.MakeTable(crc32.Castagnoli)))
	return append(segment, encoded...)
}
