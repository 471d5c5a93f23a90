export const installed: { program: string; home?: string } = { program: "tgrepd" };
