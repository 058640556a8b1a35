import { Skeleton } from "@mui/material";
import type { ReactNode } from "react";

import { hasCode } from "../api/client";
import { Note } from "./Note";
import { Problem } from "./Problem";

interface Props<T> {
  query: { data: T | undefined; error: Error | null; refetch: () => unknown };
  /** What to say when there is no such thing, if that is nothing to worry about. */
  missing?: string;
  children: (value: T) => ReactNode;
}

/** A query's value, its error, or a placeholder. While offline, the last value stays. */
export function Loaded<T>({ query: { data, error, refetch }, missing, children }: Props<T>) {
  if (missing && hasCode(error, "NOT_FOUND")) return <Note>{missing}</Note>;
  if (data !== undefined && (!error || hasCode(error, "OFFLINE"))) return children(data);
  if (error) return <Problem error={error} onRetry={() => void refetch()} />;
  return <Skeleton variant="rounded" height={72} />;
}
