import { Box, Chip, MenuItem, Switch, TextField, Typography } from "@mui/material";
import { Lock, Undo2 } from "lucide-react";
import { useState } from "react";

import type { Schemas } from "../api/client";
import type { SettingValue } from "../api/settings";
import { useWords } from "../i18n";
import { IconAction } from "../ui/IconAction";
import { Row } from "../ui/layout";
import { Note } from "../ui/Note";

const FIELD = { width: 180 };

interface FieldProps {
  setting: Schemas["SettingDescription"];
  value: SettingValue;
  onSave: (value: SettingValue) => void;
}

export function SettingRow({ isDefault, ...field }: FieldProps & { isDefault: boolean }) {
  const words = useWords().settings;
  const { setting, value, onSave } = field;
  return (
    <Row>
      <Box sx={{ flex: "1 1 260px", minWidth: 0 }}>
        <Typography component="code" sx={{ font: "inherit", fontWeight: 600, fontSize: "0.8125rem" }}>
          {setting.key}
        </Typography>
        <Note>{words.describe(setting)}</Note>
      </Box>
      {setting.access === "live" ? (
        <>
          {setting.isSet && !isDefault && (
            <IconAction label={words.reset(setting.key)} icon={Undo2} onClick={() => onSave(null)} />
          )}
          <Field {...field} />
        </>
      ) : (
        <>
          <Box component="code" sx={{ overflowWrap: "anywhere" }}>
            {String(value ?? "") || words.unset}
          </Box>
          <Chip icon={<Lock size={12} />} label={words.readOnly} sx={{ pl: 0.5 }} />
        </>
      )}
    </Row>
  );
}

function Field({ setting, value, onSave }: FieldProps) {
  const words = useWords().settings;
  const name = { "aria-label": setting.key };
  if (setting.type === "boolean") {
    return (
      <Switch checked={value === true} onChange={(_, isOn) => onSave(isOn)} slotProps={{ input: name }} />
    );
  }
  if (!setting.choices.length) return <TypedField setting={setting} value={value} onSave={onSave} />;
  return (
    <TextField
      select
      value={value ?? ""}
      onChange={(event) => onSave(event.target.value || null)}
      slotProps={{ select: { displayEmpty: true }, htmlInput: name }}
      sx={FIELD}
    >
      {value === null && <MenuItem value="">{words.unset}</MenuItem>}
      {setting.choices.map((choice) => (
        <MenuItem key={choice} value={choice}>
          {choice}
        </MenuItem>
      ))}
    </TextField>
  );
}

/** Saved on Enter or on leaving it, so that half a number is never in force. */
function TypedField({ setting, value, onSave }: FieldProps) {
  const words = useWords().settings;
  const [draft, setDraft] = useState<string>();
  const { key, type, minimum, maximum } = setting;
  const saved = String(value ?? "");
  const parsed = parse(draft ?? saved, setting);

  function commit() {
    if (parsed === undefined) return;
    if (draft !== undefined && draft !== saved) onSave(parsed);
    setDraft(undefined);
  }

  return (
    <TextField
      value={draft ?? saved}
      placeholder={words.unset}
      error={parsed === undefined}
      helperText={parsed === undefined && words.expected(type === "integer", minimum, maximum)}
      onChange={(event) => setDraft(event.target.value)}
      onBlur={commit}
      onKeyDown={(event) => {
        if (event.key === "Enter") commit();
        if (event.key === "Escape") setDraft(undefined);
      }}
      slotProps={{ htmlInput: { "aria-label": key, inputMode: type === "string" ? "text" : "decimal" } }}
      sx={FIELD}
    />
  );
}

/** Undefined if the setting cannot take it. */
function parse(text: string, { type, minimum, maximum }: FieldProps["setting"]): SettingValue | undefined {
  if (!text.trim()) return null;
  if (type !== "integer" && type !== "number") return text.trim();
  // A Chinese keyboard may give full-width digits.
  const number = Number(text.normalize("NFKC"));
  const isOfType = type === "integer" ? Number.isInteger(number) : Number.isFinite(number);
  return isOfType && number >= (minimum ?? -Infinity) && number <= (maximum ?? Infinity) ? number : undefined;
}
