// Written by `tokenbook install`, and removed by `tokenbook uninstall`.
// It tells tokenbook of each prompt, so that budgets can warn or stop. A failure stops nothing.
import { execFile } from "node:child_process"

const [program, ...args] = COMMAND
const isAttended = !process.argv.some((word) => ["run", "github"].includes(word))

const ask = (event) =>
  new Promise((resolve) => {
    const child = execFile(program, args, { timeout: 10000 }, (_, output) => {
      try {
        resolve(JSON.parse(output))
      } catch {
        resolve({})
      }
    })
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  })

export const Tokenbook = async ({ client, directory }) => {
  const tops = new Map()
  let isWatching = false // whether a budget needs a check before each request

  const topOf = async (id) => {
    if (!tops.has(id)) {
      const parent = (await client.session.get({ path: { id } }).catch(() => ({}))).data?.parentID
      tops.set(id, parent ? await topOf(parent) : id)
    }
    return tops.get(id)
  }
  const show = (message, variant) =>
    client.tui.showToast({ body: { message, variant, duration: 15000 } }).catch(() => {})
  const tell = async (name, id, more) => {
    const session = await topOf(id)
    const answer = await ask({
      hook_event_name: name,
      session_id: session,
      agent_id: session === id ? "" : id,
      cwd: directory,
      is_attended: isAttended,
      ...more,
    })
    if (answer.systemMessage && isAttended) show(answer.systemMessage, "warning")
    else if (answer.systemMessage) console.error(answer.systemMessage)
    return answer
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if ((await topOf(sessionID)) !== sessionID) return
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (parts.length && parts.every((part) => part.synthetic)) return // not from a person
      const prompt = typed.map((part) => part.text).join("\n")
      const answer = await tell("UserPromptSubmit", sessionID, { prompt, prompt_id: message.id })
      isWatching = Boolean(answer.watch)
      if (!answer.stop) return
      if (!isAttended) console.error(answer.stop)
      // OpenCode first empties its input box, and shows an error of its own.
      else setTimeout(() => {
        client.tui.appendPrompt({ body: { text: prompt } }).catch(() => {})
        show(answer.stop, "error")
      }, 500)
      throw new Error(answer.stop)
    },
    "chat.params": async ({ sessionID, agent }) => {
      if (!isWatching || (agent?.name ?? agent) === "title") return
      const answer = await tell("PostToolBatch", sessionID, {})
      if (answer.stop) throw new Error(answer.stop)
    },
    "tool.execute.before": async ({ sessionID, tool, callID }) => {
      if (!isWatching || tool !== "task") return
      const answer = await tell("PreToolUse", sessionID, { tool_name: tool, tool_use_id: callID })
      if (answer.stop) throw new Error(answer.stop)
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") await tell("Stop", event.properties.sessionID, {})
    },
  }
}
