import { Box, Typography } from "@mui/material";

import { Row } from "./layout";

export interface Key {
  name: string;
  color: string;
  /** A character to show in place of a square. */
  sign?: string;
}

export function Legend({ keys }: { keys: Key[] }) {
  return (
    <Row sx={{ gap: "2px 14px" }}>
      {keys.map(({ name, color, sign = "■" }) => (
        <Typography key={name} variant="caption" color="textSecondary">
          <Box component="span" aria-hidden sx={{ "::before": { content: `"${sign}"`, color, mr: 0.5 } }} />
          {name}
        </Typography>
      ))}
    </Row>
  );
}
