import type { Schemas } from "../api/client";
import { useGet } from "../api/queries";
import { type Place, toSession } from "../place";

export type Request = Schemas["RequestRecord"];

export function toRequest({ sessionId, id }: Pick<Request, "sessionId" | "id">): Place {
  return toSession(sessionId ?? undefined, id);
}

/** One request, however old. Its data is null if there is none with this id. */
export function useRequest(id: number | undefined) {
  const page = useGet("/proxy/requests", { cursor: String((id ?? 0) + 1), limit: 1 }, { enabled: !!id });
  const found = page.data && (page.data.items.find((request) => request.id === id) ?? null);
  return { data: found, error: page.error, refetch: page.refetch };
}
