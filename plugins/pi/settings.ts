// The PI_TGREP_* variables.

const POLICIES = ["translate", "warn", "block", "off"] as const;
const SCOPES = ["repo", "session"] as const;
const SHELL_TOOLS = ["bash", "ctx_execute", "ctx_execute_file", "ctx_batch_execute"];

/** Variables of pi-tgrep that would change the daemon for every other agent too. */
const SHARED_SETTINGS = ["PI_TGREP_INDEX_PATH", "PI_TGREP_SERVE_ARGS"];

export interface Settings {
  disabled: boolean;
  /** Undefined leaves the choice to `tgrepd rewrite`. */
  policy: (typeof POLICIES)[number] | undefined;
  watchedTools: string[];
  closesOnExit: boolean;
  problems: string[];
}

export function readSettings(variables: NodeJS.ProcessEnv): Settings {
  const problems = SHARED_SETTINGS.filter((name) => variables[name]).map(
    (name) => `${name} has no effect; see \`tgrepd config list\``,
  );
  function oneOf<Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
    const value = variables[name]?.trim().toLowerCase();
    const choice = choices.find((candidate) => candidate === value);
    if (value && !choice) problems.push(`${name} is ignored: it must be one of ${choices.join(", ")}`);
    return choice;
  }
  const extraTools = (variables.PI_TGREP_WATCH_TOOLS ?? "").split(",").map((name) => name.trim());
  return {
    disabled: variables.PI_TGREP_DISABLED === "1",
    policy: variables.TGREPD_DISABLED === "1" ? "off" : oneOf("PI_TGREP_BASH_POLICY", POLICIES),
    watchedTools: [...SHELL_TOOLS, ...extraTools.filter(Boolean)],
    closesOnExit: oneOf("PI_TGREP_SCOPE", SCOPES) === "session",
    problems,
  };
}
