// Sends this project's memory to OpenCode. `claude_memory init --agent opencode` writes this file.
// It does nothing where claude_memory is not installed.
import { execFile } from "node:child_process";

const TIMEOUT_MILLISECONDS = 10_000;
const MAX_ERROR_CHARS = 10_000;
const TOOLS = ["bash", "read", "edit", "multiedit", "write", "apply_patch"];

export const ClaudeMemory = async ({ directory }) => {
  // Resolves to the hook's reply, or to an empty one after any failure.
  const runHook = (eventName, sessionID, fields) =>
    new Promise((resolve) => {
      const options = { timeout: TIMEOUT_MILLISECONDS, windowsHide: true };
      const child = execFile("claude_memory_hook", ["opencode"], options, (error, stdout) => {
        resolve(error || !stdout ? "{}" : stdout);
      });
      const payload = { hook_event_name: eventName, session_id: sessionID, cwd: directory };
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ ...payload, ...fields }));
    })
      .then(JSON.parse)
      .catch(() => ({}));

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typedParts = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (typedParts.length === 0) return;
      const prompt = typedParts.map((part) => part.text).join("\n");
      const fields = { prompt, turn_id: message.id };
      const { additionalContext: text } = await runHook("UserPromptSubmit", sessionID, fields);
      if (!text) return;
      const id = `${parts.at(-1).id}m`; // Parts are ordered by id.
      parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (tool !== "bash") return;
      const fields = { tool_use_id: callID, tool_input: args };
      const reply = await runHook("PreToolUse", sessionID, fields);
      if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      if (!TOOLS.includes(tool) || !result) return;
      const error = result.metadata?.exit ? result.output.slice(-MAX_ERROR_CHARS) : "";
      const fields = { tool_use_id: callID, tool_input: args, error };
      const { additionalContext } = await runHook("PostToolUse", sessionID, fields);
      if (additionalContext) result.output += `\n\n${additionalContext}`;
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      await runHook("PreCompact", sessionID, {});
    },
  };
};
