package cmd

import (
	"github.com/spf13/cobra"

	"github.com/kgroups/kgroups/reset"
)

func (a *app) deleteCommand() *cobra.Command {
	var f writeFlags
	var idleFor durationFlag
	command := &cobra.Command{
		Use:   "delete [GROUP...]",
		Short: "Delete groups",
		Long: `Preview deleting groups with all their committed offsets. With --execute, delete
them. Nothing is deleted if any of the groups has live members.

--idle-for limits --match and --all-groups to the groups that nobody has used
for that long. If you name a group that was used in that time, nothing is
deleted. The groups are checked again just before they are deleted.

The offsets are backed up first, and "kgroups undo" restores the groups.`,
		Example: `  kgroups delete reports
  kgroups delete --all-groups --idle-for 2h
  kgroups delete --match '^(reports|analytics)$' --execute`,
		RunE: func(command *cobra.Command, args []string) error {
			groups, err := f.groups.selector(args)
			if err != nil {
				return err
			}
			if err := checkIdleFor(f.flags, idleFor, f.store.address); err != nil {
				return err
			}
			return a.write(command.Context(), &f, "", reset.Delete{Groups: groups, IdleFor: idleFor.Duration})
		},
	}
	f.add(command.Flags())
	f.flags.Var(&idleFor, "idle-for", "delete only the groups that have had no members and no commit for this long, such as 30d")
	allowOneValue(f.flags, "idle-for")
	return a.takesGroups(command)
}

func (a *app) deleteOffsetsCommand() *cobra.Command {
	var f writeFlags
	command := &cobra.Command{
		Use:   "delete-offsets [GROUP...] --topic TOPIC",
		Short: "Delete some of a group's committed offsets",
		Long: `Preview deleting a group's committed offsets in some partitions. With --execute,
delete them. The group may have live members if none of them reads those topics.

The offsets are backed up first, and "kgroups undo" restores them.`,
		Example: `  kgroups delete-offsets reports --topic orders
  kgroups delete-offsets reports --topic orders:2,3 --execute`,
		RunE: func(command *cobra.Command, args []string) error {
			selected, err := f.request(args)
			if err != nil {
				return err
			}
			if len(selected.Partitions) == 0 {
				return usageErrorf("delete-offsets needs --topic; to delete a whole group, use `kgroups delete`")
			}
			return a.write(command.Context(), &f, "", reset.DeleteOffsets{Groups: selected.Groups, Scope: selected.Partitions})
		},
	}
	f.add(command.Flags())
	f.topics.add(command.Flags(), "delete the offsets of these partitions")
	return a.takesGroups(command)
}
