// Package segmenttest builds record batches and segment files for tests and the benchmark.
package segmenttest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Record is a key and a value; nil is null.
type Record struct{ Key, Value []byte }

// Batch describes a batch of magic 2.
type Batch struct {
	Offset   int64
	Time     int64 // milliseconds
	Epoch    int32
	Producer int64 // above 0 makes the batch transactional
	Control  bool
	Codec    kgo.CompressionCodec
	Records  []Record
}

// Marker is the batch that ends a producer's transaction.
func Marker(offset, time, producer int64, commit bool) Batch {
	key := []byte{0, 0, 0, 0}
	if commit {
		key[3] = 1
	}
	return Batch{Offset: offset, Time: time, Producer: producer, Control: true, Records: []Record{{key, make([]byte, 6)}}}
}

// Bytes encodes the batch.
func (b Batch) Bytes() []byte {
	batch := kmsg.RecordBatch{
		FirstOffset: b.Offset, PartitionLeaderEpoch: b.Epoch, Magic: 2, LastOffsetDelta: int32(max(len(b.Records)-1, 0)),
		FirstTimestamp: b.Time, MaxTimestamp: b.Time, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: int32(len(b.Records)),
	}
	for i, r := range b.Records {
		record := kmsg.Record{OffsetDelta: int32(i), Key: r.Key, Value: r.Value}
		body := record.AppendTo(nil)[1:] // after the length, which is still 0
		batch.Records = append(binary.AppendVarint(batch.Records, int64(len(body))), body...)
	}
	if compressor := compressorFor(b.Codec); compressor != nil {
		records, codec := compressor.Compress(new(bytes.Buffer), batch.Records)
		batch.Records, batch.Attributes = records, int16(codec)
	}
	if b.Producer > 0 {
		batch.ProducerID, batch.ProducerEpoch, batch.FirstSequence = b.Producer, 0, 0
		batch.Attributes |= 0x10
	}
	if b.Control {
		batch.Attributes |= 0x20
	}
	return seal(batch.AppendTo(nil))
}

// compressors are kept, since making one costs far more than a batch.
var compressors sync.Map

func compressorFor(codec kgo.CompressionCodec) kgo.Compressor {
	kept, found := compressors.Load(codec)
	if !found {
		kept, _ = kgo.DefaultCompressor(codec)
		compressors.Store(codec, kept)
	}
	compressor, _ := kept.(kgo.Compressor)
	return compressor
}

// seal sets the length and the checksum of an encoded batch.
func seal(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[8:], uint32(len(batch)-12))
	binary.BigEndian.PutUint32(batch[17:], crc32.Checksum(batch[21:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

// Join encodes batches one after another.
func Join(batches ...Batch) []byte {
	encoded := make([][]byte, len(batches))
	for i, batch := range batches {
		encoded[i] = batch.Bytes()
	}
	return slices.Concat(encoded...)
}

// Write makes a segment file in a folder, and returns its path.
func Write(t testing.TB, folder string, baseOffset int64, data []byte) string {
	t.Helper()
	path := filepath.Join(folder, fmt.Sprintf("%020d.log", baseOffset))
	if err := os.MkdirAll(folder, 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
