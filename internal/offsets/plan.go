package offsets

import (
	"iter"
	"time"
)

// Action is the kind of write that a plan makes.
type Action string

// The actions, named after their commands.
const (
	ActionReset         Action = "reset"
	ActionDelete        Action = "delete"
	ActionDeleteOffsets Action = "delete-offsets"
	ActionUndo          Action = "undo"
)

// WriteStatus says how far a write has come. It is empty in a preview, and in a backup from the first release.
type WriteStatus string

// A backup is saved as unfinished, and becomes finished once the write has been read back.
const (
	Unfinished WriteStatus = "unfinished"
	Finished   WriteStatus = "finished"
)

// Plan describes a whole write. It is the preview that is reviewed, the file that is
// applied later, and the backup that undo reverses.
type Plan struct {
	ClusterID   string
	Store       string // the address, without secrets
	Executed    bool
	Status      WriteStatus
	Backup      string // the backup's id
	Action      Action
	Description string
	CreatedAt   time.Time
	Strategy    string // the description of the plan that this one applies
	Author

	// The options that are checked again when the plan is applied.
	RewindOnly bool
	IdleFor    time.Duration

	Groups   []GroupPlan // sorted by name
	Blockers []Blocker
	Notices  []string
}

// Rows yields every row, in order, with its group.
func (p *Plan) Rows() iter.Seq2[*GroupPlan, *PlanRow] {
	return func(yield func(*GroupPlan, *PlanRow) bool) {
		for i := range p.Groups {
			group := &p.Groups[i]
			for j := range group.Rows {
				if !yield(group, &group.Rows[j]) {
					return
				}
			}
		}
	}
}

// GroupPlan is the part of a plan that concerns one group.
type GroupPlan struct {
	Name   string
	Type   GroupType
	Create bool      // the group does not exist before the write
	Delete bool      // the group does not exist after the write
	Rows   []PlanRow // sorted by partition

	// LiveState is the group's state if it had members when the plan was made. A saved plan does not have it.
	LiveState string

	// Uncovered are the partitions that one might expect the write to move,
	// and that it leaves alone, in the syntax of --topic.
	Uncovered []string

	Err error // the group as a whole could not be planned or written
}

// PlanRow is one partition of a plan.
type PlanRow struct {
	Change
	TopicID TopicID

	// Requested is the offset that was asked for, on a clamped row or by an unconfirmed write.
	Requested int64

	// Distance is how far the commit moves over offsets that the log still
	// holds: below zero they are replayed, above zero skipped. It means nothing
	// unless Measured is set.
	Distance int64
	Measured bool

	Notes Notes // next to the other small fields, because a plan may have millions of rows

	Translation     Translation
	TranslationNote string // why it is conservative, and how many records may come again
}

// Notes is a set of facts about a row.
type Notes uint16

// The notes, in the order of their names.
const (
	NoteClampedToStart Notes = 1 << iota
	NoteClampedToEnd
	NoteNoRecordSince
	NoteNoCommitToKeep
	NotePastEnd
	NoteBelowStart
	NoteMoved
	NoteDone
	NoteEpochDropped
	NoteMetadataDropped
	NoteUnconfirmed
)

// Clamped reports whether the row got another offset than the one asked for.
func (n Notes) Clamped() bool { return n&(NoteClampedToStart|NoteClampedToEnd) != 0 }

// Names yields the notes as they appear in JSON.
func (n Notes) Names() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i, name := range [...]string{
			"clamped-to-start", "clamped-to-end", "no-record-since", "no-commit-to-keep", "past-end",
			"below-start", "moved", "done", "epoch-dropped", "metadata-dropped", "in-doubt",
		} {
			if n&(1<<i) != 0 && !yield(name) {
				return
			}
		}
	}
}

// Guard is the code of a reason to refuse a write. The reset package has the table of guards.
type Guard string

// GuardIncomplete marks a plan that may be missing groups or commits.
const GuardIncomplete Guard = "incomplete"

// Blocker is a guard that stops a plan.
type Blocker struct {
	Guard   Guard
	Message string
	Flag    string // the flag that lets the write go ahead; empty if there is none
}
