import {
  Checkbox,
  FormControl,
  FormControlLabel,
  FormLabel,
  ListItemText,
  Radio,
  TextField,
} from "@mui/material";

import type { Schemas } from "../api/client";
import { useWords } from "../i18n";
import { Verbatim } from "../ui/layout";

export interface Answer {
  id: string;
  selected: string[];
  custom: string;
}

export function isAnswered({ selected, custom }: Answer): boolean {
  return selected.length > 0 || custom.trim() !== "";
}

interface Props {
  question: Schemas["Question"];
  answer?: Answer;
  onChange: (answer: Answer) => void;
}

/** Text goes beside multiple choices, and instead of a single one. */
export function QuestionField({
  question: { id, header, question, detail, options = [], multiSelect },
  answer,
  onChange,
}: Props) {
  const words = useWords().takeover;
  const { selected = [], custom = "" } = answer ?? {};
  const Mark = multiSelect ? Checkbox : Radio;
  const toggle = (label: string, isOn: boolean) => {
    const others = multiSelect ? selected.filter((other) => other !== label) : [];
    onChange({ id, selected: isOn ? [...others, label] : others, custom: multiSelect ? custom : "" });
  };
  return (
    <FormControl component="fieldset" sx={{ gap: 0.5, overflowWrap: "anywhere" }}>
      <FormLabel component="legend" sx={{ color: "text.primary", fontWeight: 600, mb: 0.5 }}>
        {header ? `${header}: ${question}` : question}
      </FormLabel>
      {detail && <Verbatim>{detail}</Verbatim>}
      {options.map(({ label, description }) => (
        <FormControlLabel
          key={label}
          disableTypography
          label={<ListItemText primary={label} secondary={description} />}
          control={
            <Mark
              size="small"
              name={`question ${id}`}
              checked={selected.includes(label)}
              onChange={(_, isOn) => toggle(label, isOn)}
            />
          }
        />
      ))}
      <TextField
        multiline
        margin="dense"
        label={options.length ? words.otherAnswer : words.answer}
        value={custom}
        onChange={(event) =>
          onChange({ id, selected: multiSelect ? selected : [], custom: event.target.value })
        }
      />
    </FormControl>
  );
}
