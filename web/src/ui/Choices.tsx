import { ToggleButton, ToggleButtonGroup } from "@mui/material";

interface Props<T extends string> {
  label: string;
  value: unknown;
  /** Each choice's name. */
  names: Record<T, string>;
  onChange: (value: T) => void;
}

export function Choices<T extends string>({ label, value, names, onChange }: Props<T>) {
  return (
    <ToggleButtonGroup
      exclusive
      size="small"
      color="primary"
      aria-label={label}
      value={value}
      onChange={(_, chosen: T | null) => chosen && onChange(chosen)}
      sx={{ bgcolor: "background.paper" }}
    >
      {Object.entries<string>(names).map(([choice, name]) => (
        <ToggleButton key={choice} value={choice}>
          {name}
        </ToggleButton>
      ))}
    </ToggleButtonGroup>
  );
}
