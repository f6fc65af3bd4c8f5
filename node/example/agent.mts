// Stands in for the model, so that the example needs no network. A real host would ask its provider here.

/** The profiles, as the extension stores them. The mode `debug` has none of its own, so it takes its parent's. */
export const profiles = {
  currentApiConfigName: "large",
  apiConfigs: {
    large: { id: "1", apiProvider: "script", model: "large" },
    small: { id: "2", apiProvider: "script", model: "small" },
  },
  modeApiConfigs: { orchestrator: "1", architect: "1", code: "2" },
};

export type Step = { newTask: { mode: string; message: string } } | { result: string };

/** What each request costs. */
export const PRICE = { usd: 0.25, tokensIn: 1000, tokensOut: 100 };

const subtasks: Record<string, string[]> = { orchestrator: ["architect", "code"], code: ["debug"] };

/** What a task does next, given what its children have answered. */
export function think(mode: string, profile: string, prompt: string, answers: string[]): Step {
  const next = subtasks[mode]?.[answers.length];
  if (next) return { newTask: { mode: next, message: `${next}: ${prompt}` } };
  return { result: `${mode} on ${profile}${answers.length > 0 ? ` (${answers.join(", ")})` : ""}` };
}
