import { Typography } from "@mui/material";
import type { ReactNode } from "react";

/** A quiet remark, such as why a list is empty. */
export function Note({ children }: { children: ReactNode }) {
  return (
    <Typography variant="body2" color="textSecondary">
      {children}
    </Typography>
  );
}
