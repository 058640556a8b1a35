import { Dialog, DialogActions, DialogContent, DialogTitle, Stack } from "@mui/material";
import { type ReactNode, useId } from "react";

import { Problem } from "./Problem";

interface Props {
  title: ReactNode;
  buttons: ReactNode;
  error?: Error | null;
  onEscape: () => void;
  children: ReactNode;
}

/** A dialog that asks for a decision. A click beside it decides nothing. */
export function Decision({ title, buttons, error, onEscape, children }: Props) {
  const id = useId();
  return (
    <Dialog
      open
      fullWidth
      aria-labelledby={id}
      onClose={(_, reason) => reason === "escapeKeyDown" && onEscape()}
    >
      <DialogTitle id={id} variant="h2">
        {title}
      </DialogTitle>
      <DialogContent tabIndex={0}>
        <Stack spacing={1.5}>
          {children}
          {error && <Problem error={error} />}
        </Stack>
      </DialogContent>
      <DialogActions disableSpacing sx={{ px: 3, pb: 2, gap: 1, flexWrap: "wrap" }}>
        {buttons}
      </DialogActions>
    </Dialog>
  );
}
