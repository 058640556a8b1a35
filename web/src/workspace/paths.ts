import { useGet } from "../api/queries";

/** The most that the gateway lists at once. */
export const LIST_LIMIT = 10_000;

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0));
}

/** The file that a node's handle points into. */
export function fileOf(handle: string): string {
  return handle.replace(/#[0-9a-f]{8}$/, "");
}

/** Undefined until it is known. What its directory does not list is taken for a file. */
export function useIsFile(path: string): boolean | undefined {
  const siblings = useGet("/graph/tree", { path: parentOf(path), limit: LIST_LIMIT }, { enabled: !!path });
  if (!path) return false;
  if (siblings.isPending) return undefined;
  return siblings.data?.items.find((entry) => entry.path === path)?.kind !== "directory";
}
