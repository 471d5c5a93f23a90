// The grep tool: pi's own definition, answered by tgrepd.

import {
  type AgentToolResult,
  createGrepToolDefinition,
  type ExtensionAPI,
  type GrepToolDetails,
  type GrepToolInput,
} from "@earendil-works/pi-coding-agent";
import { Listing } from "./listing.ts";
import { BinaryFailure, type Provenance, Searcher } from "./search.ts";
import { findTarget, type Target } from "./target.ts";
import { messageOf, type Tgrepd } from "./tgrepd.ts";

const DEFAULT_LIMIT = 100;
const LITERAL_NOTICE = "[tgrepd] pattern is not a valid regex; searched literally";

interface Details extends GrepToolDetails, Provenance {
  truncated: boolean;
  regexFallback?: true;
  searchPaths?: string[];
}

type Result = AgentToolResult<Details>;

export function registerGrep(pi: ExtensionAPI, tgrepd: Tgrepd): void {
  const builtin = createGrepToolDefinition(process.cwd());
  const searcher = new Searcher(tgrepd);
  const execute: typeof builtin.execute = async (id, input, signal, onUpdate, context) => {
    const target = await findTarget(input.path || ".", context.cwd);
    try {
      return await grep(searcher, input, target, signal);
    } catch (failure) {
      if (!(failure instanceof BinaryFailure)) throw failure;
      const result = await builtin.execute(id, input, signal, onUpdate, context).catch((error: unknown) => {
        throw new Error(`${messageOf(error)}\n${failure.message}`);
      });
      return { ...result, details: withProvenance(result.details, { engine: "builtin", fallback: failure.message }) };
    }
  };
  pi.registerTool({ ...builtin, execute });
  pi.on("session_shutdown", () => searcher.release());
}

async function grep(searcher: Searcher, input: GrepToolInput, target: Target, signal?: AbortSignal): Promise<Result> {
  const context = wholeNumber(input.context ?? 0, 0);
  const limit = wholeNumber(input.limit ?? DEFAULT_LIMIT, 1);

  async function attempt(literal: boolean, notices: string[]): Promise<Result> {
    const args = ["--line-number", "--hidden"];
    if (input.ignoreCase) args.push("--ignore-case");
    if (literal) args.push("--fixed-strings");
    // pi's ripgrep maps a named file into memory, where a NUL does not end a line.
    if (target.isFile) args.push("--text");
    // As a glob, `./src/*` matches nothing.
    if (input.glob) args.push(`--glob=${input.glob.replace(/(?<=^!?)(\.\/)+/, "")}`);
    if (context > 0) args.push(`--context=${context}`);
    args.push("--", input.pattern, ...target.operands);

    const listing = new Listing(target.folder, limit, context);
    // One more tells whether the limit cut anything.
    const request = { folder: target.folder, arguments: args, matches: limit + 1 };
    const provenance = await searcher.search(request, (line) => listing.take(line), signal);
    const { text, cuts } = listing.finish();
    const details = withProvenance(cuts, provenance);
    if (target.several) details.searchPaths = target.several;
    return { content: [{ type: "text", text: [text, ...notices].join("\n\n") }], details };
  }

  try {
    return await attempt(input.literal ?? false, []);
  } catch (error) {
    if (input.literal || !messageOf(error).includes("regex parse error")) throw error;
    const result = await attempt(true, [LITERAL_NOTICE]);
    result.details.regexFallback = true;
    return result;
  }
}

function withProvenance(cuts: GrepToolDetails | undefined, provenance: Provenance): Details {
  return { ...cuts, ...provenance, truncated: Boolean(cuts?.matchLimitReached ?? cuts?.truncation) };
}

function wholeNumber(value: number, least: number): number {
  return Math.max(least, Math.min(Math.floor(value), Number.MAX_SAFE_INTEGER));
}
