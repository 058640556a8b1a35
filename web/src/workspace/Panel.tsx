import { Stack, Tab, Tabs, Typography } from "@mui/material";
import { ChevronDown, Minus, X } from "lucide-react";
import { type ComponentType, useDeferredValue, useState } from "react";

import { useWords } from "../i18n";
import { go, usePlace } from "../place";
import { Guard } from "../ui/Guard";
import { IconAction } from "../ui/IconAction";
import { Row } from "../ui/layout";
import { SearchField } from "../ui/SearchField";

export interface TabProps {
  /** A file or a directory. Empty for the whole workspace. */
  path: string;
  search: string;
}

interface Props<T extends string> {
  name: "relations" | "work";
  names: Record<T, string>;
  tabs: Record<T, ComponentType<TabProps>>;
}

/** The frame of a side panel. Its open tab is in the URL, under its name. */
export function Panel<T extends string>({ name, names, tabs }: Props<T>) {
  const words = useWords();
  const { title } = words[name];
  const [wanted, path = ""] = [usePlace(name), usePlace("path")];
  const keys = Object.keys(tabs) as [T, ...T[]];
  const tab = keys.find((key) => key === wanted) ?? keys[0];
  const Content: ComponentType<TabProps> = tabs[tab];
  const [isMinimized, setMinimized] = useState(false);
  // A search is about what was on screen when it was typed.
  const subject = `${tab} ${path}`;
  const [typed, setTyped] = useState({ subject, text: "" });
  if (typed.subject !== subject) setTyped({ subject, text: "" });
  const settled = useDeferredValue(typed);

  return (
    <Stack component="section" aria-label={title} sx={{ height: "100%" }}>
      <Row sx={{ px: 1.5, pt: 1, pb: isMinimized ? 1 : 0, flexWrap: "nowrap" }}>
        <Typography variant="h2" sx={{ flexGrow: 1, whiteSpace: "nowrap" }}>
          {title}
        </Typography>
        {!isMinimized && (
          <SearchField
            label={words.panel.search}
            value={typed.text}
            onChange={(text) => setTyped({ subject, text })}
          />
        )}
        <IconAction
          label={isMinimized ? words.panel.restore : words.panel.minimize}
          icon={isMinimized ? ChevronDown : Minus}
          onClick={() => setMinimized(!isMinimized)}
        />
        <IconAction label={words.panel.close} icon={X} onClick={() => go({ [name]: undefined })} />
      </Row>
      {!isMinimized && (
        <>
          <Tabs
            variant="scrollable"
            scrollButtons={false}
            value={tab}
            onChange={(_, chosen: T) => go({ [name]: chosen })}
            sx={{ px: 0.5, borderBottom: 1, borderColor: "divider", flexShrink: 0 }}
          >
            {keys.map((key) => (
              <Tab key={key} value={key} label={names[key]} />
            ))}
          </Tabs>
          <Stack
            role="tabpanel"
            aria-label={names[tab]}
            spacing={1}
            sx={{ flex: 1, minHeight: 0, p: 1.5, pt: 1 }}
          >
            <Guard resetOn={[subject]}>
              <Content path={path} search={settled.subject === subject ? settled.text.trim() : ""} />
            </Guard>
          </Stack>
        </>
      )}
    </Stack>
  );
}
