import { createStore } from "../store";

/** The latest refusal of something that was saved in the background. */
export const notice = createStore<Error | null>(null);

export function notify(error: Error) {
  notice.set(error);
}
