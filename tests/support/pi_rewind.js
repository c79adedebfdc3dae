// A pi extension for the tests: `/rewind-to-start` does what `/tree` and the first prompt would.

export default function (pi) {
  pi.registerCommand("rewind-to-start", {
    async handler(_arguments, ctx) {
      const first = ctx.sessionManager.getBranch().find((entry) => entry.message?.role === "user");
      await ctx.navigateTree(first.id, { summarize: false });
    },
  });
}
