// A task's frozen configuration, and its copy into the extension's global settings. `Window` chooses the profile.

import type { Context, Intent, Source } from "./protocol.js";
import type { ProfileQueue } from "./queue.js";

/** The extension's provider profiles, as it stores them, and two of the window's own settings. */
export interface Profiles<Configuration> {
  /** The profiles by name. Each has an `id`, and counts only if it has an `apiProvider`. */
  apiConfigs: Record<string, Configuration>;
  /** The id of each mode's profile. */
  modeApiConfigs?: Record<string, string> | undefined;
  /** The profile that this window has selected. */
  currentApiConfigName?: string | undefined;
  /** The settings that this window uses. They count where its profile has no name, or was never saved. */
  currentConfiguration?: Configuration | undefined;
  /** `lockApiConfigAcrossModes`. */
  locked?: boolean | undefined;
}

/** What a task runs under. The configuration holds secrets, and is never stored. */
export interface Execution<Configuration> {
  readonly mode: string | null;
  /** The profile's name. Null means that the task has none, and must not be shown as `default`. */
  readonly profile: string | null;
  /** Null only for a task with no profile, in a window whose own settings belong to one. */
  readonly configuration: Readonly<Configuration> | null;
}

/** What to make the window's mode and profile. */
export interface Projection extends Execution<unknown> {
  task: string;
  /** `preserve` leaves the selected profile alone, and `clear` selects none. */
  intent: Intent;
  /** Whether the mode has no profile yet, and should be mapped to this one. */
  mapsMode: boolean;
}

/** Writes a projection to the extension's settings. Stop writing once the signal aborts. */
export type ProfileWriter = (projection: Projection, signal: AbortSignal) => Promise<void>;

/** @internal */
export function executionOf<Configuration>(
  { mode, profile }: Context,
  { apiConfigs, currentApiConfigName, currentConfiguration }: Profiles<Configuration>,
): Execution<Configuration> {
  const saved = profile !== null && Object.hasOwn(apiConfigs, profile) ? apiConfigs[profile] : undefined;
  const isUsable = Boolean((saved as { apiProvider?: unknown } | undefined)?.apiProvider);
  const isCurrent = (profile ?? "") === (currentApiConfigName ?? "");
  const execution = {
    mode,
    profile,
    configuration: (isUsable ? saved : isCurrent ? currentConfiguration : null) ?? null,
  };
  const unfrozen: unknown[] = [execution];
  for (const each of unfrozen) {
    if (typeof each === "object" && each) unfrozen.push(...(Object.values(Object.freeze(each)) as unknown[]));
  }
  return execution;
}

/**
 * Queues the write, and says whether it went well. The ledger tracks it for a running task whose profile changes.
 *
 * @internal
 */
export async function project(
  queue: ProfileQueue,
  chosen: { task: string; run: number | null; intent?: Intent; source?: Source },
  execution: Execution<unknown>,
  write: ProfileWriter,
): Promise<boolean> {
  const { task, run, source, intent = execution.profile === null ? "clear" : { set: execution.profile } } = chosen;
  const projection = { ...execution, task, intent, mapsMode: source === "unsaved" && execution.profile !== null };
  try {
    if (run === null || intent === "preserve") {
      await queue.enqueue((signal) => write(projection, signal));
      return true;
    }
    return (await queue.mirror({ task }, (_, signal) => write(projection, signal))).outcome !== "stale";
  } catch {
    return false;
  }
}
