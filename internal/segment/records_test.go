package segment

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kgroups/kgroups/internal/segment/segmenttest"
)

func fixtures(t testing.TB) map[string][]byte {
	t.Helper()
	paths, _ := filepath.Glob("testdata/topics/*/*.log")
	if len(paths) != 13 {
		t.Fatalf("found %d fixtures", len(paths))
	}
	files := map[string][]byte{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Dir(path)] = data
	}
	return files
}

func nullableSize(data []byte) int {
	if data == nil {
		return -1
	}
	return len(data)
}

func TestRecordsEqualKafkasDump(t *testing.T) {
	line := regexp.MustCompile(`(?m)^\| offset: (\d+) \w+: (-?\d+) key[sS]ize: (-?\d+) value[sS]ize: (-?\d+) .*?(?:headerKeys: \[(.*?)\].*?)?(?: payload: (.*))?$`)
	for folder, data := range fixtures(t) {
		dump, err := os.ReadFile(folder + ".dump-log.txt")
		if err != nil {
			t.Fatal(err)
		}
		var want, got []string
		for _, match := range line.FindAllStringSubmatch(string(dump), -1) {
			want = append(want, strings.Join(match[1:], "|"))
		}
		var decoder Decoder
		for batch, err := range Batches(data) {
			if err != nil || batch.Verify() != nil || !strings.Contains(folder, fmt.Sprintf("magic%d-%s", batch.Magic, batch.Codec())) {
				t.Fatalf("%s: batch %+v, error %v", folder, batch, err)
			}
			for decoder.Reset(batch); decoder.Next(); {
				r := &decoder.Record
				var keys []string
				for header := range r.Headers() {
					keys = append(keys, string(header.Key))
				}
				got = append(got, fmt.Sprintf("%d|%d|%d|%d|%s|%s", r.Offset, r.Timestamp, nullableSize(r.Key), nullableSize(r.Value), strings.Join(keys, ","), r.Value))
			}
			if decoder.Err() != nil {
				t.Errorf("%s: %v", folder, decoder.Err())
			}
		}
		if len(want) != 6 || !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", folder, got, want)
		}
	}
}

func decodeAll(decoder *Decoder, batch *Batch) (records int, err error) {
	for decoder.Reset(batch); decoder.Next(); records++ {
		for range decoder.Record.Headers() {
			decoder.Record.Marker()
		}
	}
	return records, decoder.Err()
}

func parse(t *testing.T, data []byte) *Batch {
	t.Helper()
	var batch Batch
	if err := batch.Parse(data); err != nil {
		t.Fatal(err)
	}
	return &batch
}

func TestDecompressionIsBounded(t *testing.T) {
	zeros := make([]byte, MaxBatchBytes)
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression().WithLevel(1), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		var decoder Decoder
		for size, want := range map[int]error{MaxBatchBytes: ErrTooLarge, 3 << 20: nil} {
			batch := parse(t, segmenttest.Batch{Codec: codec, Records: []segmenttest.Record{{Value: zeros[:size]}}}.Bytes())
			if _, err := decodeAll(&decoder, batch); !errors.Is(err, want) {
				t.Errorf("%s of %d bytes: got %v, want %v", batch.Codec(), size, err, want)
			}
		}
	}
}

func TestFalseRecordCountIsAnError(t *testing.T) {
	for _, count := range []byte{1, 3} {
		data := segmenttest.Batch{Records: make([]segmenttest.Record, 2)}.Bytes()
		data[headerSize-1] = count
		if _, err := decodeAll(new(Decoder), parse(t, data)); !errors.Is(err, errCount) {
			t.Errorf("count %d: got %v", count, err)
		}
	}
}

func TestDecodingAllocatesNothing(t *testing.T) {
	batch := parse(t, segmenttest.Batch{Records: make([]segmenttest.Record, 100)}.Bytes())
	var decoder Decoder
	if allocations := testing.AllocsPerRun(10, func() { _, _ = decodeAll(&decoder, batch) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// FuzzRecords skips the checksum, so that mutations reach the records.
func FuzzRecords(f *testing.F) {
	for _, data := range fixtures(f) {
		f.Add(data)
	}
	var decoder Decoder
	f.Fuzz(func(t *testing.T, data []byte) {
		original := bytes.Clone(data)
		for batch, err := range Batches(data) {
			if err != nil {
				break
			}
			if n, err := decodeAll(&decoder, batch); err == nil && batch.Count >= 0 && n != int(batch.Count) {
				t.Errorf("%d records in a batch of %d", n, batch.Count)
			}
		}
		if !bytes.Equal(data, original) {
			t.Error("the input was changed")
		}
	})
}
