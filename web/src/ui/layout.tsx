import { Box, Paper, Stack, styled, Typography } from "@mui/material";
import { type ReactNode, useId } from "react";

import { Guard } from "./Guard";

/** Things side by side, which wrap when they must. */
export const Row = styled("div")(({ theme }) => ({
  display: "flex",
  flexWrap: "wrap",
  alignItems: "center",
  gap: theme.spacing(1),
}));

/** Text from outside, exactly as it came. */
export const Verbatim = styled("pre")(({ theme }) => ({
  margin: 0,
  padding: theme.spacing(1, 1.5),
  borderRadius: theme.shape.borderRadius,
  backgroundColor: theme.palette.action.hover,
  whiteSpace: "pre-wrap",
  overflowWrap: "anywhere",
}));

/** As many equal columns as fit. The width is the container's, which the side panels narrow. */
export function Columns({ min, children }: { min: number; children: ReactNode }) {
  const gridTemplateColumns = `repeat(auto-fit, minmax(min(${min}px, 100%), 1fr))`;
  return <Box sx={{ display: "grid", gap: 2, gridTemplateColumns }}>{children}</Box>;
}

interface TitledProps {
  title: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, actions, children }: TitledProps) {
  return (
    <Stack spacing={2}>
      <Row>
        <Typography variant="h1" sx={{ flexGrow: 1, overflowWrap: "anywhere" }}>
          {title}
        </Typography>
        {actions}
      </Row>
      {children}
    </Stack>
  );
}

export function Card({ title, actions, children }: TitledProps) {
  const id = useId();
  return (
    <Paper component="section" variant="outlined" aria-labelledby={id} sx={{ p: 2, minWidth: 0 }}>
      <Stack spacing={1.5}>
        <Row>
          <Typography id={id} variant="h2" sx={{ flexGrow: 1 }}>
            {title}
          </Typography>
          {actions}
        </Row>
        <Guard>{children}</Guard>
      </Stack>
    </Paper>
  );
}

export function Part({ title, children }: Omit<TitledProps, "actions">) {
  return (
    <Stack spacing={0.75}>
      <Typography variant="h3">{title}</Typography>
      {children}
    </Stack>
  );
}
