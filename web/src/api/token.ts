import { createSavedStore } from "../store";

/** The operator token, kept for this tab only. Empty when signed out. */
export const token = createSavedStore("sessionStorage", "token");

/** Takes the token from a sign-in link, now or when one is pasted into this tab. */
export function watchForToken() {
  const take = () => {
    if (!location.hash.startsWith("#token=")) return;
    signIn(location.hash);
    history.replaceState(null, "", location.pathname + location.search);
  };
  take();
  addEventListener("hashchange", take);
}

/** `text` is a token, or a whole sign-in link. */
export function signIn(text: string) {
  const inLink = /#(token=.*)/.exec(text)?.[1];
  const given = inLink ? new URLSearchParams(inLink.replaceAll("+", "%2B")).get("token") : text;
  // A header cannot carry anything else, and `fetch` would fail on every route.
  token.set(given?.trim().replace(/[^ -~]/g, "?") ?? "");
}
