import { InputAdornment, TextField } from "@mui/material";
import { Search } from "lucide-react";

interface Props {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

export function SearchField({ label, value, onChange }: Props) {
  const startAdornment = (
    <InputAdornment position="start">
      <Search size={15} />
    </InputAdornment>
  );
  return (
    <TextField
      type="search"
      placeholder={label}
      value={value}
      onChange={(event) => onChange(event.target.value)}
      slotProps={{ input: { startAdornment }, htmlInput: { "aria-label": label, sx: { py: 0.625 } } }}
      sx={{ minWidth: 0, bgcolor: "background.paper" }}
    />
  );
}

/** Whether each word of `search` is in one of the texts, in any letter case. */
export function matches(search: string, ...texts: (string | null | undefined)[]): boolean {
  const all = texts.join(" ").toLowerCase();
  return search.split(" ").every((word) => all.includes(word.toLowerCase()));
}
