# Generated from schema/protocol.json. To change it, change the Rust types and run schema/update.
# fmt: off
"""A method for each op."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeVar

from . import types

T = TypeVar("T")


class Methods(ABC):
    @abstractmethod
    async def _call(self, reply: type[T], op: str, fields: Mapping[str, Any]) -> T: ...

    async def start(
        self,
        *,
        catalog: Mapping[str, Any] | None = None,
        data: Any = None,
        idle_ms: int | None = None,
        key: str | None = None,
        labels: Mapping[str, str | None] | None = None,
        max_tokens: int | None = None,
        max_usd: float | None = None,
        mode: str | None = None,
        own: bool | None = None,
        profile: types.Intent | None = None,
        task: str | None = None,
        timeout_ms: int | None = None,
        title: str | None = None,
    ) -> types.StartReply:
        """Makes a root task, which the caller owns unless it is queued.

        Args:
            catalog: The host's profiles.
            data: Any JSON that the host wants back.
            idle_ms: The task stalls once it has been active for this long with no sign of life.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            labels: The task's labels.
            max_tokens: Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
            max_usd: Nothing new starts at or beneath the task once it and its descendants have spent this.
            mode: The task's mode.
            own: False queues the task for a worker: it has no owner, and the cause `not-started`.
            profile: The task's profile. Left out, the shared settings choose.
            task: The task's id. Left out, it is a new UUIDv7.
            timeout_ms: The new task times out this long after it is made.
            title: The task's title.
        """
        return await self._call(types.StartReply, "start", {"catalog": catalog, "data": data, "idle_ms": idle_ms, "key": key, "labels": labels, "max_tokens": max_tokens, "max_usd": max_usd, "mode": mode, "own": own, "profile": profile, "task": task, "timeout_ms": timeout_ms, "title": title})

    async def delegate(
        self,
        parent: str,
        *,
        catalog: Mapping[str, Any] | None = None,
        child: str | None = None,
        data: Any = None,
        idle_ms: int | None = None,
        join: types.Join | None = None,
        key: str | None = None,
        labels: Mapping[str, str | None] | None = None,
        max_tokens: int | None = None,
        max_usd: float | None = None,
        mode: str | None = None,
        profile: types.Intent | None = None,
        run: int | None = None,
        timeout_ms: int | None = None,
        title: str | None = None,
    ) -> types.DelegateReply:
        """Makes a child, owned by the caller, who must own the parent.

        Args:
            parent: The task that delegates.
            catalog: The host's profiles.
            child: The child's id. Left out, it is a new UUIDv7.
            data: Any JSON that the host wants back.
            idle_ms: The task stalls once it has been active for this long with no sign of life.
            join: How the child stands beside the others. The default is exclusive.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            labels: Labels to merge into those that the child inherits.
            max_tokens: Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
            max_usd: Nothing new starts at or beneath the task once it and its descendants have spent this.
            mode: The child's mode. The default is the parent's.
            profile: The child's profile. Left out, its mode and the shared settings choose.
            run: Refuses the command unless this is the parent's run.
            timeout_ms: The new task times out this long after it is made.
            title: The child's title.
        """
        return await self._call(types.DelegateReply, "delegate", {"parent": parent, "catalog": catalog, "child": child, "data": data, "idle_ms": idle_ms, "join": join, "key": key, "labels": labels, "max_tokens": max_tokens, "max_usd": max_usd, "mode": mode, "profile": profile, "run": run, "timeout_ms": timeout_ms, "title": title})

    async def complete(
        self,
        task: str,
        *,
        key: str | None = None,
        leave_unread: bool | None = None,
        outcome: types.Ending | None = None,
        result: str | None = None,
        run: int | None = None,
    ) -> types.CompleteReply:
        """Ends a task that the caller owns, and delivers its result unless it is detached.

        Args:
            task: The task.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            leave_unread: Succeeds even with unread messages. The delivery then says how many there were.
            outcome: How the task ended. The default is success.
            result: The task's result, for its parent.
            run: Refuses the command unless this is the task's run.
        """
        return await self._call(types.CompleteReply, "complete", {"task": task, "key": key, "leave_unread": leave_unread, "outcome": outcome, "result": result, "run": run})

    async def ack(
        self,
        task: str,
        *,
        key: str | None = None,
        messages: int | None = None,
        run: int | None = None,
        through: int | None = None,
    ) -> types.AckReply:
        """Drops inbox entries or messages. The owner may send this, or any host once the task is completed.

        Args:
            task: The task.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            messages: The last `n` to drop from the messages.
            run: Refuses the command unless this is the task's run.
            through: The last `n` to drop from the inbox; 0 drops none.
        """
        return await self._call(types.AckReply, "ack", {"task": task, "key": key, "messages": messages, "run": run, "through": through})

    async def switch(
        self,
        task: str,
        *,
        catalog: Mapping[str, Any] | None = None,
        key: str | None = None,
        mode: str | None = None,
        profile: types.Intent | None = None,
        run: int | None = None,
    ) -> types.SwitchReply:
        """Replaces the context of a task that the caller owns, and no other's.

        Args:
            task: The task.
            catalog: The host's profiles.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            mode: The task's new mode.
            profile: The task's new profile. Left out, its mode and the shared settings choose.
            run: Refuses the command unless this is the task's run.
        """
        return await self._call(types.SwitchReply, "switch", {"task": task, "catalog": catalog, "key": key, "mode": mode, "profile": profile, "run": run})

    async def interrupt(
        self,
        task: str,
        *,
        all: bool | None = None,
        key: str | None = None,
        run: int | None = None,
    ) -> types.InterruptReply:
        """Takes a task and its chain from their owners. Their links stay.

        Args:
            task: The task.
            all: Reaches every descendant, not only the chain.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            run: Refuses the command unless this is the task's run.
        """
        return await self._call(types.InterruptReply, "interrupt", {"task": task, "all": all, "key": key, "run": run})

    async def kill(
        self,
        task: str,
        *,
        key: str | None = None,
        run: int | None = None,
    ) -> types.KillReply:
        """Records that one task died without a word.

        Args:
            task: The task.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            run: Refuses the command unless this is the task's run.
        """
        return await self._call(types.KillReply, "kill", {"task": task, "key": key, "run": run})

    async def resume(
        self,
        task: str,
        *,
        join: types.Join | None = None,
        key: str | None = None,
        reopen: bool | None = None,
        take: bool | None = None,
    ) -> types.ResumeReply:
        """Makes the caller the owner of a task.

        Args:
            task: The task.
            join: How a reopened child stands beside the others. The default is background.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            reopen: Takes the task even if it is completed, clearing its outcome and result.
            take: Takes the task even from another host.
        """
        return await self._call(types.ResumeReply, "resume", {"task": task, "join": join, "key": key, "reopen": reopen, "take": take})

    async def abandon(
        self,
        task: str,
        *,
        key: str | None = None,
        run: int | None = None,
    ) -> types.AbandonReply:
        """Gives up on a child that is not running: severs it and its chain.

        Args:
            task: The child.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            run: Refuses the command unless this is the task's run.
        """
        return await self._call(types.AbandonReply, "abandon", {"task": task, "key": key, "run": run})

    async def cancel(
        self,
        task: str,
        *,
        all: bool | None = None,
        key: str | None = None,
        reason: str | None = None,
        run: int | None = None,
    ) -> types.CancelReply:
        """Ends a task and its chain as cancelled, running or not.

        Args:
            task: The task.
            all: Reaches every unfinished descendant, not only the chain.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            reason: Why the task is cancelled, for its parent.
            run: Refuses the command unless this is the task's run.
        """
        return await self._call(types.CancelReply, "cancel", {"task": task, "all": all, "key": key, "reason": reason, "run": run})

    async def annotate(
        self,
        task: str,
        *,
        data: Any = None,
        key: str | None = None,
        labels: Mapping[str, str | None] | None = None,
        title: str | None = None,
    ) -> types.AnnotateReply:
        """Changes a task's title, data or labels, also after it ended.

        Args:
            task: The task.
            data: The task's new data.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            labels: Labels to merge in.
            title: The task's new title.
        """
        return await self._call(types.AnnotateReply, "annotate", {"task": task, "data": data, "key": key, "labels": labels, "title": title})

    async def charge(
        self,
        task: str,
        *,
        key: str | None = None,
        model: str | None = None,
        tokens_cached: int | None = None,
        tokens_in: int | None = None,
        tokens_out: int | None = None,
        unpriced: bool | None = None,
        usd: float | None = None,
    ) -> types.ChargeReply:
        """Adds to what a task has spent, also after it ended.

        Args:
            task: The task.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            model: The model that was paid for.
            tokens_cached: How many of `tokens_in` were read from the provider's cache.
            tokens_in: Tokens sent to the model, including those read from the provider's cache.
            tokens_out: Tokens that the model wrote.
            unpriced: Counts the charge as unpriced whatever else it gives, as for a response that was cut off.
            usd: Dollars. Tokens with no dollars count as unpriced.
        """
        return await self._call(types.ChargeReply, "charge", {"task": task, "key": key, "model": model, "tokens_cached": tokens_cached, "tokens_in": tokens_in, "tokens_out": tokens_out, "unpriced": unpriced, "usd": usd})

    async def configure(
        self,
        *,
        current: types.Intent | None = None,
        key: str | None = None,
        locked: bool | None = None,
        max_children: int | None = None,
        max_depth: int | None = None,
        max_tree: int | None = None,
        modes: Mapping[str, str | None] | None = None,
    ) -> types.ConfigureReply:
        """Changes the shared settings.

        Args:
            current: The profile that a new root starts from.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            locked: Whether tasks keep their profile across modes.
            max_children: The most unfinished attached children of one task.
            max_depth: The greatest depth of a task.
            max_tree: The most tasks under one root.
            modes: Maps each mode to a profile, or to none to forget it.
        """
        return await self._call(types.ConfigureReply, "configure", {"current": current, "key": key, "locked": locked, "max_children": max_children, "max_depth": max_depth, "max_tree": max_tree, "modes": modes})

    async def mirrored(
        self,
        task: str,
        state: types.MirrorReport,
        *,
        intent: types.Intent | None = None,
        key: str | None = None,
    ) -> types.MirroredReply:
        """Reports on copying a task's intent into the host's global settings.

        Args:
            task: The task.
            state: How the copy went.
            intent: The intent that was copied. The report does not count if the task now has another.
            key: Makes a retry harmless: the same key and content gets the first reply again.
        """
        return await self._call(types.MirroredReply, "mirrored", {"task": task, "state": state, "intent": intent, "key": key})

    async def prepare(
        self,
        parent: str,
        before: types.ParentRecord,
        *,
        catalog: Mapping[str, Any] | None = None,
        child: str | None = None,
        data: Any = None,
        idle_ms: int | None = None,
        key: str | None = None,
        labels: Mapping[str, str | None] | None = None,
        max_tokens: int | None = None,
        max_usd: float | None = None,
        mode: str | None = None,
        profile: types.Intent | None = None,
        run: int | None = None,
        timeout_ms: int | None = None,
        title: str | None = None,
    ) -> types.PrepareReply:
        """Begins a handoff: checks and resolves as `Delegate` does, and reserves the child's id.

        Args:
            parent: The task that delegates.
            before: The parent's record in the host's store, read just now.
            catalog: The host's profiles.
            child: The child's id. Left out, it is a new UUIDv7.
            data: Any JSON that the host wants back.
            idle_ms: The task stalls once it has been active for this long with no sign of life.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            labels: Labels to merge into those that the child inherits.
            max_tokens: Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
            max_usd: Nothing new starts at or beneath the task once it and its descendants have spent this.
            mode: The child's mode. The default is the parent's.
            profile: The child's profile. Left out, its mode and the shared settings choose.
            run: Refuses the command unless this is the parent's run.
            timeout_ms: The new task times out this long after it is made.
            title: The child's title.
        """
        return await self._call(types.PrepareReply, "prepare", {"parent": parent, "before": before, "catalog": catalog, "child": child, "data": data, "idle_ms": idle_ms, "key": key, "labels": labels, "max_tokens": max_tokens, "max_usd": max_usd, "mode": mode, "profile": profile, "run": run, "timeout_ms": timeout_ms, "title": title})

    async def commit(
        self,
        child: str,
        *,
        key: str | None = None,
    ) -> types.CommitReply:
        """Reports that the write of a prepared handoff landed, and rolls it forward.

        Args:
            child: Names the handoff.
            key: Makes a retry harmless: the same key and content gets the first reply again.
        """
        return await self._call(types.CommitReply, "commit", {"child": child, "key": key})

    async def commit_failed(
        self,
        child: str,
        error: str,
        *,
        key: str | None = None,
    ) -> types.CommitFailedReply:
        """Reports that the write of a handoff reported failure, and can no longer land.

        Args:
            child: Names the handoff.
            error: The error that the write reported.
            key: Makes a retry harmless: the same key and content gets the first reply again.
        """
        return await self._call(types.CommitFailedReply, "commit_failed", {"child": child, "error": error, "key": key})

    async def abort(
        self,
        child: str,
        *,
        key: str | None = None,
    ) -> types.AbortReply:
        """Reports that nothing was written for a prepared handoff.

        Args:
            child: Names the handoff.
            key: Makes a retry harmless: the same key and content gets the first reply again.
        """
        return await self._call(types.AbortReply, "abort", {"child": child, "key": key})

    async def reconcile(
        self,
        child: str,
        observed: Literal["missing", "unreadable"] | types.ParentRecord,
        *,
        amend: bool | None = None,
        key: str | None = None,
        observed_child: types.ChildRecord | None = None,
        own: bool | None = None,
        write_ended: bool | None = None,
    ) -> types.ReconcileReply:
        """Classifies a handoff in doubt and settles it. On a settled one, only answers.

        Args:
            child: Names the handoff.
            observed: The parent's record in the host's store, read just now.
            amend: Turns a rollback into `degraded` if the store now holds its write.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            observed_child: The child's record, where it has one.
            own: False leaves a committed child `not-started`, even if the caller owns the parent.
            write_ended: What the `handoff` query said of this before the store was read. False forbids a rollback.
        """
        return await self._call(types.ReconcileReply, "reconcile", {"child": child, "observed": observed, "amend": amend, "key": key, "observed_child": observed_child, "own": own, "write_ended": write_ended})

    async def discarded(
        self,
        child: str,
        *,
        key: str | None = None,
    ) -> types.DiscardedReply:
        """Reports that the child of a rolled-back handoff is gone from the host's store.

        Args:
            child: Names the handoff.
            key: Makes a retry harmless: the same key and content gets the first reply again.
        """
        return await self._call(types.DiscardedReply, "discarded", {"child": child, "key": key})

    async def import_(
        self,
        task: str,
        *,
        awaited: bool | None = None,
        changed: datetime | None = None,
        completed: bool | None = None,
        created: datetime | None = None,
        data: Any = None,
        key: str | None = None,
        mode: str | None = None,
        newer: bool | None = None,
        parent: str | None = None,
        profile: str | None = None,
        result: str | None = None,
        title: str | None = None,
        tokens_cached: int | None = None,
        tokens_in: int | None = None,
        tokens_out: int | None = None,
        unpriced: bool | None = None,
        usd: float | None = None,
    ) -> types.ImportReply:
        """Makes an ownerless task from another tool's record, or updates one that no host has changed since.

        Args:
            task: The task.
            awaited: Whether the parent is delegated to this task.
            changed: When the other tool last changed the task.
            completed: Whether the task has ended.
            created: When the other tool made the task.
            data: Anything else that the other tool keeps of the task.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            mode: The task's mode.
            newer: Overrides what a host has changed, if the task has no owner.
            parent: The task's parent, which must exist. The first import fixes it.
            profile: The name of the task's profile.
            result: The task's result, if it has ended.
            title: The task's title.
            tokens_cached: How many of `tokens_in` were read from the provider's cache.
            tokens_in: All the tokens that the task has sent.
            tokens_out: All the tokens that the task has received.
            unpriced: Marks its cost as unknown, even if it has no tokens.
            usd: All the dollars that the task has spent.
        """
        return await self._call(types.ImportReply, "import", {"task": task, "awaited": awaited, "changed": changed, "completed": completed, "created": created, "data": data, "key": key, "mode": mode, "newer": newer, "parent": parent, "profile": profile, "result": result, "title": title, "tokens_cached": tokens_cached, "tokens_in": tokens_in, "tokens_out": tokens_out, "unpriced": unpriced, "usd": usd})

    async def decline(
        self,
        task: str,
        *,
        key: str | None = None,
        run: int | None = None,
    ) -> types.DeclineReply:
        """Gives up a task that the caller owns and has not started, which leaves it `not-started`.

        Args:
            task: The task.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            run: Refuses the command unless this is the task's run.
        """
        return await self._call(types.DeclineReply, "decline", {"task": task, "key": key, "run": run})

    async def release(
        self,
        task: str,
        *,
        key: str | None = None,
        run: int | None = None,
    ) -> types.ReleaseReply:
        """Lets go of one task that the caller owns, in good order, so that any host may claim it.

        Args:
            task: The task.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            run: Refuses the command unless this is the task's run.
        """
        return await self._call(types.ReleaseReply, "release", {"task": task, "key": key, "run": run})

    async def suspend(
        self,
        task: str,
        *,
        key: str | None = None,
        questions: Sequence[str] | None = None,
        reason: str | None = None,
        run: int | None = None,
    ) -> types.SuspendReply:
        """Lets go of a task that waits for something outside, such as an approval. Nothing severs it in passing.

        Args:
            task: The task.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            questions: Makes the task ready when one of these questions has an answer, and for no other reason.
            reason: What the task waits for.
            run: Refuses the command unless this is the task's run.
        """
        return await self._call(types.SuspendReply, "suspend", {"task": task, "key": key, "questions": questions, "reason": reason, "run": run})

    async def send(
        self,
        task: str,
        text: str,
        *,
        from_: str | None = None,
        key: str | None = None,
    ) -> types.SendReply:
        """Gives an unfinished task a message, which it must acknowledge before it can succeed.

        Args:
            task: The task.
            text: The message.
            from_: Who sends the message.
            key: Makes a retry harmless: the same key and content gets the first reply again.
        """
        return await self._call(types.SendReply, "send", {"task": task, "text": text, "from": from_, "key": key})

    async def limit(
        self,
        task: str,
        *,
        idle_ms: int | None = None,
        key: str | None = None,
        lift: Sequence[types.LimitName] | None = None,
        max_tokens: int | None = None,
        max_usd: float | None = None,
        timeout_ms: int | None = None,
    ) -> types.LimitReply:
        """Changes the limits of an unfinished task.

        Args:
            task: The task.
            idle_ms: The task stalls once it has been active for this long with no sign of life.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            lift: The limits to remove.
            max_tokens: Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
            max_usd: Nothing new starts at or beneath the task once it and its descendants have spent this.
            timeout_ms: The task times out this long after this command.
        """
        return await self._call(types.LimitReply, "limit", {"task": task, "idle_ms": idle_ms, "key": key, "lift": lift, "max_tokens": max_tokens, "max_usd": max_usd, "timeout_ms": timeout_ms})

    async def progress(
        self,
        task: str,
        *,
        key: str | None = None,
        note: str | None = None,
        run: int | None = None,
    ) -> types.ProgressReply:
        """Shows that a task that the caller owns is alive.

        Args:
            task: The task.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            note: What the task is doing.
            run: Refuses the command unless this is the task's run.
        """
        return await self._call(types.ProgressReply, "progress", {"task": task, "key": key, "note": note, "run": run})

    async def claim(
        self,
        *,
        key: str | None = None,
        labels: Mapping[str, str] | None = None,
        roots: bool | None = None,
        wait_ms: int | None = None,
    ) -> types.ClaimReply:
        """Takes over the tree that has had a ready task for longest, or with `roots` the job that has been due longest.

        Args:
            key: Makes a retry harmless: the same key and content gets the first reply again.
            labels: Sees only tasks that have all of these labels.
            roots: Takes one root and nothing beneath it, for a worker that runs a job from its top.
            wait_ms: If there is nothing to take, waits this long for something.
        """
        return await self._call(types.ClaimReply, "claim", {"key": key, "labels": labels, "roots": roots, "wait_ms": wait_ms})

    async def erase(
        self,
        task: str,
        *,
        all: bool | None = None,
        key: str | None = None,
    ) -> types.EraseReply:
        """Removes the texts that a task has had so far, from every answer and from the ledger's files or rows.

        Args:
            task: The task, or a handoff that made none.
            all: Reaches every descendant, and every handoff beneath.
            key: Makes a retry harmless: the same key and content gets the first reply again.
        """
        return await self._call(types.EraseReply, "erase", {"task": task, "all": all, "key": key})

    async def trim(
        self,
        before: int,
        *,
        key: str | None = None,
    ) -> types.TrimReply:
        """Drops old commits, and the trees that have been finished and unchanged since.

        Args:
            before: The first position to keep.
            key: Makes a retry harmless: the same key and content gets the first reply again.
        """
        return await self._call(types.TrimReply, "trim", {"before": before, "key": key})

    async def ask(
        self,
        task: str,
        question: str,
        *,
        data: Any = None,
        key: str | None = None,
        local: bool | None = None,
        run: int | None = None,
        text: str | None = None,
    ) -> types.AskReply:
        """Opens a question of a task that the caller owns. Asking again changes nothing, and gives any answer.

        Args:
            task: The task.
            question: The question's name within the task.
            data: Any JSON that the answerer needs, such as a tool's arguments.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            local: Makes it a prompt on the owner's own screen: only the owner can answer, and it closes with the owner's run.
            run: Refuses the command unless this is the task's run.
            text: The question, for a person.
        """
        return await self._call(types.AskReply, "ask", {"task": task, "question": question, "data": data, "key": key, "local": local, "run": run, "text": text})

    async def answer(
        self,
        task: str,
        question: str,
        *,
        by: str | None = None,
        key: str | None = None,
        value: Any = None,
    ) -> types.AnswerReply:
        """Answers a question. The first answer stands.

        Args:
            task: The task.
            question: The question's name within the task.
            by: Who answers.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            value: The answer, which is any JSON.
        """
        return await self._call(types.AnswerReply, "answer", {"task": task, "question": question, "by": by, "key": key, "value": value})

    async def step(
        self,
        task: str,
        name: str,
        *,
        again: bool | None = None,
        begun: bool | None = None,
        charges: Sequence[types.Cost] | None = None,
        key: str | None = None,
        run: int | None = None,
        value: Any = None,
    ) -> types.StepReply:
        """Records that a part of a task that the caller owns is done, with its value and its cost, or is about to begin.

        Args:
            task: The task.
            name: The step's name within the task.
            again: With `begun`, begins a step in doubt again, because it turned out not to have happened.
            begun: Records only that the step is about to happen. Go ahead only if the reply has `applied`.
            charges: What the step cost. One response can bill several models.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            run: Refuses the command unless this is the task's run.
            value: What the step gave, which is any JSON.
        """
        return await self._call(types.StepReply, "step", {"task": task, "name": name, "again": again, "begun": begun, "charges": charges, "key": key, "run": run, "value": value})

    async def retry(
        self,
        task: str,
        *,
        idle_ms: int | None = None,
        key: str | None = None,
        max_tokens: int | None = None,
        max_usd: float | None = None,
        timeout_ms: int | None = None,
    ) -> types.RetryReply:
        """Queues an ownerless root again, whether or not it has ended. Its children and its steps stay.

        Args:
            task: The root.
            idle_ms: The task stalls once it has been active for this long with no sign of life.
            key: Makes a retry harmless: the same key and content gets the first reply again.
            max_tokens: Nothing new starts at or beneath the task once it and its descendants have used this many tokens.
            max_usd: Nothing new starts at or beneath the task once it and its descendants have spent this.
            timeout_ms: The task times out this long after this command.
        """
        return await self._call(types.RetryReply, "retry", {"task": task, "idle_ms": idle_ms, "key": key, "max_tokens": max_tokens, "max_usd": max_usd, "timeout_ms": timeout_ms})

    async def hello(
        self,
        *,
        at: int | None = None,
    ) -> types.HelloReply:
        """This host's name and id, and the ledger's versions.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.HelloReply, "hello", {"at": at})

    async def task(
        self,
        task: str,
        *,
        at: int | None = None,
    ) -> types.TaskReply:
        """All that is known of a task.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.TaskReply, "task", {"task": task, "at": at})

    async def tasks(
        self,
        *,
        at: int | None = None,
        status: types.Status | None = None,
    ) -> types.TasksReply:
        """Ids in order of creation.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.TasksReply, "tasks", {"at": at, "status": status})

    async def why(
        self,
        task: str,
        *,
        at: int | None = None,
    ) -> types.WhyReply:
        """What a task waits on, and the way on.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.WhyReply, "why", {"task": task, "at": at})

    async def handoff(
        self,
        child: str,
        *,
        at: int | None = None,
    ) -> types.HandoffReply:
        """All that is known of a handoff.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.HandoffReply, "handoff", {"child": child, "at": at})

    async def handoffs(
        self,
        *,
        at: int | None = None,
        state: types.HandoffState | None = None,
    ) -> types.HandoffsReply:
        """Child ids in order of preparation.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.HandoffsReply, "handoffs", {"at": at, "state": state})

    async def resolve(
        self,
        parent: str,
        *,
        at: int | None = None,
        catalog: Mapping[str, Any] | None = None,
        mode: str | None = None,
        profile: types.Intent | None = None,
    ) -> types.ResolveReply:
        """What `delegate` would choose.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.ResolveReply, "resolve", {"parent": parent, "at": at, "catalog": catalog, "mode": mode, "profile": profile})

    async def profiles(
        self,
        *,
        at: int | None = None,
    ) -> types.ProfilesReply:
        """The shared settings.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.ProfilesReply, "profiles", {"at": at})

    async def events(
        self,
        *,
        after: int | None = None,
        at: int | None = None,
        kind: str | None = None,
        limit: int | None = None,
        task: str | None = None,
        wait_ms: int | None = None,
    ) -> types.EventsReply:
        """Events in the order of the log.

        Args:
            after: Keeps only the events after this position.
            at: Answers as of this commit.
            kind: Keeps only the events of this [kind](Event::kind).
            limit: Stops at the end of the commit that reaches this many, so that paging by position skips nothing.
            task: Keeps only the events that affect this [task](Event::task).
        """
        return await self._call(types.EventsReply, "events", {"after": after, "at": at, "kind": kind, "limit": limit, "task": task, "wait_ms": wait_ms})

    async def recovery(
        self,
        *,
        at: int | None = None,
    ) -> types.RecoveryReply:
        """What is in doubt, idle or unheard. It settles nothing.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.RecoveryReply, "recovery", {"at": at})

    async def find(
        self,
        *,
        after: int | None = None,
        at: int | None = None,
        cause: Sequence[types.Cause] | None = None,
        labels: Mapping[str, str] | None = None,
        limit: int | None = None,
        mode: str | None = None,
        newest: bool | None = None,
        outcome: Sequence[types.Outcome] | None = None,
        owner: str | None = None,
        profile: str | None = None,
        since: datetime | None = None,
        status: Sequence[types.Status] | None = None,
        text: str | None = None,
        under: str | None = None,
        until: datetime | None = None,
    ) -> types.FindReply:
        """A page of the tasks that match.

        Args:
            after: Goes on from a page's `next`.
            at: Answers as of this commit.
            cause: Keeps only tasks with one of these causes.
            limit: The size of a page: 100 unless given, and at most 10,000.
            mode: Keeps only tasks in this mode.
            outcome: Keeps only tasks with one of these outcomes.
            owner: Keeps only tasks owned by a host with this name.
            profile: Keeps only tasks that run under this profile.
            since: Keeps only tasks that last changed at this time or later.
            status: Keeps only tasks with one of these statuses.
            text: Keeps only tasks with this text in their id or title, in any letter case. This filter is slower than the others, since titles are read from the log.
            under: Keeps only this task and its descendants.
            until: Keeps only tasks that last changed at this time or earlier.
        """
        return await self._call(types.FindReply, "find", {"after": after, "at": at, "cause": cause, "labels": labels, "limit": limit, "mode": mode, "newest": newest, "outcome": outcome, "owner": owner, "profile": profile, "since": since, "status": status, "text": text, "under": under, "until": until})

    async def spend(
        self,
        *,
        at: int | None = None,
        by: Sequence[types.By] | None = None,
        labels: Mapping[str, str] | None = None,
        since: datetime | None = None,
        under: str | None = None,
        until: datetime | None = None,
    ) -> types.SpendReply:
        """What was spent, in groups, dearest first.

        Args:
            at: Answers as of this commit.
            by: Groups the charges, with a row for each combination of these values.
            since: Counts only charges made at this time or later.
            under: Counts only this task and its descendants.
            until: Counts only charges made at this time or earlier.
        """
        return await self._call(types.SpendReply, "spend", {"at": at, "by": by, "labels": labels, "since": since, "under": under, "until": until})

    async def hosts(
        self,
        *,
        at: int | None = None,
    ) -> types.HostsReply:
        """The live hosts.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.HostsReply, "hosts", {"at": at})

    async def stuck(
        self,
        *,
        at: int | None = None,
        idle_ms: int | None = None,
        labels: Mapping[str, str] | None = None,
        older_than_ms: int | None = None,
    ) -> types.StuckReply:
        """What needs someone's attention.

        Args:
            at: Answers as of this commit.
            idle_ms: How long an active task may show no life before it is silent. The default is ten minutes.
            older_than_ms: Leaves out problems that began less than this long ago, so that an alert does not fire for a new question.
        """
        return await self._call(types.StuckReply, "stuck", {"at": at, "idle_ms": idle_ms, "labels": labels, "older_than_ms": older_than_ms})

    async def steps(
        self,
        task: str,
        *,
        after: int | None = None,
        at: int | None = None,
        limit: int | None = None,
        name: str | None = None,
    ) -> types.StepsReply:
        """A page of a task's steps, in order.

        Args:
            at: Answers as of this commit.
        """
        return await self._call(types.StepsReply, "steps", {"task": task, "after": after, "at": at, "limit": limit, "name": name})
