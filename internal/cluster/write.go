package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kgroups/kgroups/internal/cluster/transport"
	"github.com/kgroups/kgroups/internal/offsets"
)

const (
	// A request becomes one batch in the offsets log, which holds 1 MB by default.
	bytesPerWrite  = 400 << 10
	recordOverhead = 80

	// Each round of this many groups has the whole timeout.
	groupsPerRound = 2000

	// A broker reads the next request of a connection only when the replicas have the previous one.
	// So a write to many groups uses this many connections to each broker.
	writeLanes = 4
)

// Traits implements offsets.Writer.
func (c *Client) Traits(ctx context.Context) (offsets.Traits, error) {
	ctx, cancel := c.WithTimeout(ctx)
	defer cancel()
	known, err := c.pool.APIVersions(ctx)
	if err == nil {
		err = c.pool.VerifySeeds(ctx) // Every plan starts here.
	}
	traits := offsets.Traits{InCluster: true, ManagesGroups: true, NoPlaceholders: true, ChecksOnlyNewCommits: true}
	traits.Far = c.pool.ConnectTime() >= slowConnectTime
	if err == nil && !known.HasKey(kmsg.OffsetDelete.Int16()) {
		traits.CannotRemove = "the broker is too old to remove single commits, which needs Kafka 2.4, or is a managed service without that feature"
	}
	if err == nil {
		version, _ := known.LookupMaxKeyVersion(kmsg.DescribeGroups.Int16())
		traits.HidesUnconfirmed = version < 6 // Version 6 came with Kafka 4.0.
	}
	return traits, err
}

// Write implements offsets.Writer. Every request sets an absolute value, so one
// whose response was lost is safe to send again.
func (c *Client) Write(ctx context.Context, edits []offsets.Edit) {
	var timedOut error
	for round := range slices.Chunk(edits, groupsPerRound) {
		if timedOut == nil {
			timedOut = c.writeRound(ctx, round)
			continue
		}
		for i := range round {
			round[i].Fail(fmt.Errorf("not sent, because earlier groups got %w", timedOut))
		}
	}
}

func (c *Client) writeRound(ctx context.Context, edits []offsets.Edit) error {
	ctx, cancel := c.WithTimeout(ctx)
	defer cancel()
	var commits, removals []*commitChunk
	var deletes []*offsets.Edit
	for i := range edits {
		if edit := &edits[i]; edit.Delete {
			deletes = append(deletes, edit)
		} else {
			commits = append(commits, chunksOf(edit, false)...)
			removals = append(removals, chunksOf(edit, true)...)
		}
	}
	// Commits go first, so that a group is never without any in between.
	c.sendChunks(ctx, commits, commitOffsets, alterShareOffsets)
	c.sendChunks(ctx, removals, deleteOffsets, deleteShareOffsets)
	c.deleteAll(ctx, deletes)
	return context.Cause(ctx)
}

func editName(edit *offsets.Edit) string { return edit.Group }

// A commitChunk is the changes of one group that one request makes.
type commitChunk struct {
	edit    *offsets.Edit
	changes []*offsets.Change // sorted; a change is removed once it needs no retry
	attempts
}

func (chunk *commitChunk) name() string { return chunk.edit.Group }

// chunksOf splits either the removals of an edit or its other changes. A share
// group loses offsets only by whole topics; a single one is set to none instead.
func chunksOf(edit *offsets.Edit, removals bool) []*commitChunk {
	var chunks []*commitChunk
	size := bytesPerWrite
	for i := range edit.Changes {
		change := &edit.Changes[i]
		removal := !change.New.Committed() && (edit.Type != offsets.Share || slices.Contains(edit.Emptied, change.Topic))
		if removal != removals {
			continue
		}
		if size >= bytesPerWrite {
			chunks, size = append(chunks, &commitChunk{edit: edit}), 0
		}
		size += recordOverhead + len(edit.Group) + len(change.Topic) + len(change.New.Metadata)
		last := chunks[len(chunks)-1]
		last.changes = append(last.changes, change)
	}
	return chunks
}

// A chunkSender makes one request and records each partition's result in the chunk.
type chunkSender func(ctx context.Context, to kmsg.Requestor, chunk *commitChunk) error

// sendChunks retries only the changes that failed with a retriable error.
func (c *Client) sendChunks(ctx context.Context, chunks []*commitChunk, ordinary, share chunkSender) {
	errs := toCoordinators(ctx, c, chunks, (*commitChunk).name, 1, func(ctx context.Context, b batch[*commitChunk]) error {
		chunk, send := b.items[0], ordinary
		if chunk.edit.Type == offsets.Share {
			send = share
		}
		// The first maxConcurrent requests are sent before a new connection is ready, so fewer would not use it.
		if b.total > maxConcurrent && !b.retry {
			b.Conn = c.pool.ReadyLane(b.broker, b.number%writeLanes)
		}
		sendInParts(ctx, b, send, chunk)
		chunk.changes = slices.DeleteFunc(chunk.changes, func(change *offsets.Change) bool {
			final := !transport.Retriable(change.Err)
			if final {
				change.Err = chunk.result(change.Err)
			}
			return final
		})
		for _, change := range chunk.changes {
			chunk.record(change.Err)
		}
		if len(chunk.changes) > 0 {
			return chunk.changes[0].Err
		}
		return nil
	})
	for i, err := range errs {
		err = chunks[i].result(err)
		for _, change := range chunks[i].changes {
			change.Err = err
		}
	}
}

// sendInParts sets the result of each change. It halves a chunk that does not fit in one batch of the offsets log.
func sendInParts(ctx context.Context, to kmsg.Requestor, send chunkSender, chunk *commitChunk) {
	for _, change := range chunk.changes {
		change.Err = errUnanswered
	}
	if err := send(ctx, to, chunk); err != nil {
		for _, change := range chunk.changes {
			change.Err = err
		}
	}
	if middle := len(chunk.changes) / 2; middle > 0 && slices.ContainsFunc(chunk.changes, func(c *offsets.Change) bool { return tooLarge(c.Err) }) {
		sendInParts(ctx, to, send, &commitChunk{edit: chunk.edit, changes: chunk.changes[:middle]})
		sendInParts(ctx, to, send, &commitChunk{edit: chunk.edit, changes: chunk.changes[middle:]})
	}
}

// tooLarge reports whether a smaller request may work. Kafka 4 has no error code for a removal that is too large.
func tooLarge(err error) bool {
	return errors.Is(err, kerr.InvalidCommitOffsetSize) || errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) ||
		errors.Is(err, kerr.UnknownServerError)
}

// attempts remembers whether an earlier attempt of a write may still take effect. A
// later refusal says nothing about that attempt; only a later success replaces it.
type attempts struct{ unconfirmed bool }

func (a *attempts) record(err error) { a.unconfirmed = a.unconfirmed || mayTakeEffect(err) }

// result is the error of the write, given that of its last attempt.
func (a *attempts) result(err error) error {
	switch {
	case mayTakeEffect(err):
		return fmt.Errorf("%w: %w", offsets.ErrUnconfirmed, err)
	case err != nil && a.unconfirmed:
		return fmt.Errorf("%w; on a later attempt, %w", offsets.ErrUnconfirmed, err)
	}
	return err
}

// mayTakeEffect reports whether a write may be in the log after this error. A coordinator appends to
// its log before it waits for the replicas, and reports a timeout of that wait as
// REQUEST_TIMED_OUT, COORDINATOR_NOT_AVAILABLE or NOT_COORDINATOR.
func mayTakeEffect(err error) bool {
	if err == nil || errors.Is(err, offsets.ErrTopicMissing) || errors.Is(err, kerr.CoordinatorLoadInProgress) {
		return false
	}
	return transport.NoResponse(err) || transport.Retriable(err) || errors.Is(err, kerr.UnknownServerError) || errors.Is(err, errUnanswered)
}

// setResult records the response for one partition.
func (chunk *commitChunk) setResult(topic string, partition int32, err error) {
	tp := offsets.TopicPartition{Topic: topic, Partition: partition}
	if i, asked := slices.BinarySearchFunc(chunk.changes, tp, (*offsets.Change).Compare); asked {
		chunk.changes[i].Err = err
	}
}

// byTopic builds one entry of a request for each topic of the chunk.
func byTopic[T any](chunk *commitChunk, entry func(topic string, changes []*offsets.Change) T) []T {
	var entries []T
	for topic, changes := range offsets.Runs(chunk.changes, func(c **offsets.Change) string { return (*c).Topic }) {
		entries = append(entries, entry(topic, changes))
	}
	return entries
}

// writeError explains the error code of a write that needs the given operation on the
// group, and Read on the topic.
func writeError(code int16, operation, group, topic string) error {
	if code == 0 {
		return nil
	}
	err := kerr.ErrorForCode(code)
	switch code {
	case kerr.UnknownMemberID.Code, kerr.IllegalGeneration.Code, kerr.RebalanceInProgress.Code, kerr.StaleMemberEpoch.Code,
		kerr.NonEmptyGroup.Code, kerr.GroupSubscribedToTopic.Code:
		return transport.WithMessage("the broker refused, because the group has live members; stop them and try again", offsets.ErrGroupActive, err)
	case kerr.OffsetMetadataTooLarge.Code:
		return transport.WithMessage("the metadata is longer than the broker's offset.metadata.max.bytes", err)
	case kerr.TopicAuthorizationFailed.Code, kerr.UnknownTopicOrPartition.Code:
		if topic != "" {
			return topicError(code, "Read", topic)
		}
	}
	return groupError(code, operation, group)
}

// Check implements offsets.Writer. It looks for an open transaction that holds
// a partition's first commit, which a broker reveals only when asked about that
// partition by name. Edits that only move commits cost no request.
func (c *Client) Check(ctx context.Context, edits []offsets.Edit) error {
	ctx, cancel := c.WithTimeout(ctx)
	defer cancel()
	var newCommits []*commitChunk
	for i := range edits {
		chunk := &commitChunk{edit: &edits[i]}
		for j := range edits[i].Changes {
			if change := &edits[i].Changes[j]; !change.Old.Committed() && edits[i].Type != offsets.Share {
				chunk.changes = append(chunk.changes, change)
			}
		}
		if len(chunk.changes) > 0 {
			newCommits = append(newCommits, chunk)
		}
	}
	return cmp.Or(cmp.Or(toCoordinators(ctx, c, newCommits, (*commitChunk).name, fetchesPerRequest, findPending)...), c.checkDeletable(ctx, edits))
}
