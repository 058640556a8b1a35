import { Box } from "@mui/material";
import type { KeyboardEvent, PointerEvent } from "react";

const [MIN, MAX] = [20, 80];
const KEY_STEPS: Partial<Record<string, number>> = {
  ArrowLeft: -4,
  ArrowUp: -4,
  ArrowRight: 4,
  ArrowDown: 4,
};

interface Props {
  label: string;
  orientation: "vertical" | "horizontal";
  /** Where it lies, as a percentage of its parent. */
  value: number;
  onChange: (value: number) => void;
}

export function Splitter({ label, orientation, value, onChange }: Props) {
  const isVertical = orientation === "vertical";
  const moveTo = (position: number) => onChange(Math.min(Math.max(position, MIN), MAX));

  function drag({ currentTarget, pointerId, clientX, clientY }: PointerEvent<HTMLElement>) {
    const parent = currentTarget.parentElement?.getBoundingClientRect();
    if (!parent || !currentTarget.hasPointerCapture(pointerId)) return;
    moveTo(100 * (isVertical ? (clientX - parent.x) / parent.width : (clientY - parent.y) / parent.height));
  }

  function nudge(event: KeyboardEvent) {
    const step = KEY_STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    moveTo(value + step);
  }

  return (
    <Box
      role="separator"
      tabIndex={0}
      aria-label={label}
      aria-orientation={orientation}
      aria-valuemin={MIN}
      aria-valuemax={MAX}
      aria-valuenow={Math.round(value)}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={drag}
      onKeyDown={nudge}
      sx={{
        display: { xs: "none", md: "block" },
        flex: "0 0 4px",
        bgcolor: "divider",
        cursor: isVertical ? "col-resize" : "row-resize",
        touchAction: "none",
        userSelect: "none",
        ":hover": { bgcolor: "primary.main" },
      }}
    />
  );
}
