import { createContext, use } from "react";

import { createSavedStore } from "../store";
import { en } from "./en";
import { formatsOf } from "./formats";
import { zh } from "./zh";

export const LANGUAGES = {
  "en-US": { name: "English", words: en, format: formatsOf("en-US") },
  "zh-CN": { name: "简体中文", words: zh, format: formatsOf("zh-CN") },
};

export type Locale = keyof typeof LANGUAGES;

/** Empty until someone picks a language in this browser. */
export const chosenLocale = createSavedStore("localStorage", "locale");

export const LocaleContext = createContext<Locale>("en-US");

/** The first of the wishes that names a language here, or else the browser's. */
export function resolveLocale(...wishes: unknown[]): Locale {
  const wished = wishes.find((wish) => wish === "en-US" || wish === "zh-CN");
  return wished ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en-US");
}

export function useWords() {
  return LANGUAGES[use(LocaleContext)].words;
}

export function useFormat() {
  return LANGUAGES[use(LocaleContext)].format;
}
