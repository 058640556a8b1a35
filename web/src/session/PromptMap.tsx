import { Box, Stack, Typography } from "@mui/material";

import type { Schemas } from "../api/client";
import { useFormat, useWords } from "../i18n";
import { Legend } from "../ui/Legend";

type Region = Schemas["PromptRegion"];

/** Mid tones, which stand on both themes. */
const COLORS: Record<Schemas["PromptContent"], string> = {
  settings: "#78838f",
  system: "#8b6fd6",
  tools: "#d28ac4",
  earlier: "#a3adb8",
  user: "#d9a92e",
  assistant: "#5aa85f",
  reasoning: "#9cc98a",
  call: "#2f83b8",
  result: "#82b8dc",
};

interface Props {
  map: Schemas["PromptMap"];
  churn?: Schemas["Churn"] | null;
}

/** The prompt from its first token to its last, with a flag where it stopped matching the one before. */
export function PromptMap({ map: { regions, brokeAt }, churn }: Props) {
  const words = useWords();
  const { count, compact } = useFormat();
  const total = tokensOf(regions);
  const repeat = regions.findIndex(({ message }) => message != null && message === churn?.location?.message);
  const isRepeat = churn?.cause === "system_repeated" && repeat >= 0;
  const at = isRepeat ? tokensOf(regions.slice(0, repeat)) : brokeAt;
  const describe = isRepeat
    ? words.request.repeatAt
    : churn?.repaired
      ? words.request.repairAt
      : words.request.breakAt;
  const keys = [...Map.groupBy(regions, ({ content }) => content)].map(([content, alike]) => ({
    name: `${words.contents[content]} ${compact(tokensOf(alike))}`,
    color: COLORS[content],
  }));
  return (
    <Stack spacing={0.75}>
      <Box sx={{ position: "relative", pt: at == null ? 0 : 3 }}>
        <Box aria-hidden sx={{ display: "flex", height: 30, borderRadius: 0.75, overflow: "hidden" }}>
          {regions.map(({ content, message, tokens }, index) => (
            <div
              key={index}
              title={[words.contents[content], words.location({ message }), words.tokens.count(count(tokens))]
                .filter(Boolean)
                .join(" · ")}
              style={{ flex: `${tokens} 0 0`, backgroundColor: COLORS[content] }}
            />
          ))}
        </Box>
        {at != null && (
          <Flag
            share={Math.min(at / total, 1)}
            isHarmless={!!churn?.repaired}
            label={describe(count(at), count(total))}
          />
        )}
      </Box>
      <Legend keys={keys} />
    </Stack>
  );
}

function Flag({ share, isHarmless, label }: { share: number; isHarmless: boolean; label: string }) {
  const side = share < 0.5 ? "Left" : "Right";
  return (
    <Typography
      variant="caption"
      color={isHarmless ? "success" : "error"}
      style={{ [side.toLowerCase()]: `${100 * Math.min(share, 1 - share)}%`, [`border${side}`]: "2px solid" }}
      sx={{
        position: "absolute",
        top: 0,
        bottom: -4,
        px: 0.75,
        fontWeight: 650,
        whiteSpace: "nowrap",
        pointerEvents: "none",
      }}
    >
      {label}
    </Typography>
  );
}

function tokensOf(regions: Region[]): number {
  return regions.reduce((sum, { tokens }) => sum + tokens, 0);
}
