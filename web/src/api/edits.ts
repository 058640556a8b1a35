// Optimistic saves. An edit is laid over the gateway's value for as long as it is on its way, so a
// refusal rolls it back with nothing to undo. Edits made offline wait, in order, for the connection.

import { useMutation, useMutationState } from "@tanstack/react-query";

import { notify } from "../ui/notices";
import { hasCode } from "./client";

const RETRY_MS = 1000;

/** Returns the edits to `subject` that are not saved yet, and a function that makes another. */
export function useEdits<Edit extends object>(subject: string, save: (edit: Edit) => Promise<unknown>) {
  const mutationKey = [subject];
  const { mutate } = useMutation({
    mutationKey,
    // Each edit carries its own `save`: by the time it is replayed, the page may show another subject.
    mutationFn: (queued: { edit: Edit; save: typeof save }) => queued.save(queued.edit),
    scope: { id: subject },
    retry: (_, error) => hasCode(error, "OFFLINE"),
    retryDelay: RETRY_MS,
    onError: notify,
  });
  const waiting = useMutationState({
    filters: { mutationKey, status: "pending" },
    select: ({ state }) => (state.variables as { edit: Edit }).edit,
  });
  const unsaved = waiting.reduce<Partial<Edit>>((merged, edit) => ({ ...merged, ...edit }), {});
  return [unsaved, (edit: Edit) => mutate({ edit, save })] as const;
}
