// Stands in for the model, so that the example needs no network. A real host would ask its provider here.

export interface Profile {
  apiProvider: string;
  apiModelId: string;
  apiKey: string;
}

export const profiles: Record<string, Profile> = {
  deep: { apiProvider: "example", apiModelId: "large", apiKey: "example-secret-1" },
  fast: { apiProvider: "example", apiModelId: "small", apiKey: "example-secret-2" },
};

/** `debug` has no profile of its own, so it takes its parent's. */
export const modes = { orchestrator: "deep", architect: "deep", code: "fast" };

export type Step = { newTask: { mode: string; message: string } } | { result: string };

const subtasks: Record<string, string[]> = { orchestrator: ["architect", "code"], code: ["debug"] };

/** What a task does next, given what its children have answered. */
export function think(mode: string, prompt: string, answers: string[], profile: Profile): Step {
  const next = subtasks[mode]?.[answers.length];
  if (next) return { newTask: { mode: next, message: `${next}: ${prompt}` } };
  return { result: `${mode} on ${profile.apiModelId}${answers.length > 0 ? ` (${answers.join(", ")})` : ""}` };
}
