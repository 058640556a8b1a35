import {
  Box,
  Braces,
  File,
  Folder,
  Heading,
  type LucideIcon,
  Package,
  SquareFunction,
  Table,
  Variable,
} from "lucide-react";

import type { Schemas } from "../api/client";
import { type Place, toPath } from "../place";
import type { Entry } from "../workspace/EntryList";

type Kind = Schemas["GraphNodeKind"];

const ICONS: [LucideIcon, Kind[]][] = [
  [Folder, ["directory"]],
  [File, ["file", "module", "document"]],
  [Box, ["class", "interface", "enumeration", "type", "namespace"]],
  [SquareFunction, ["function", "method", "formula"]],
  [Variable, ["variable"]],
  [Heading, ["chapter", "section", "heading", "part", "slide"]],
  [Table, ["workbook", "sheet", "range", "cell"]],
  [Package, ["importation", "exportation", "dependency", "project"]],
];

export function iconOf(kind?: Kind | null): LucideIcon {
  return ICONS.find(([, kinds]) => kind && kinds.includes(kind))?.[0] ?? Braces;
}

export function toPreview(path: string, line?: number | null): Place {
  return { ...toPath(path, line), work: "preview" };
}

/** A node from anywhere in the workspace. */
export function entryOf({ name, kind, path, lineStart }: Schemas["GraphBrief"]): Entry {
  const entry = { name, icon: iconOf(kind) };
  return path ? { ...entry, detail: `${path}:${lineStart ?? 1}`, to: toPreview(path, lineStart) } : entry;
}
