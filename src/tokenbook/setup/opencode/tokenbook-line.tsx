// Written by `tokenbook install`, and removed by `tokenbook uninstall`.
/** @jsxImportSource @opentui/solid */
import { execFile } from "node:child_process"
import { createSignal } from "solid-js"

const [program, ...args] = COMMAND

export default {
  id: "tokenbook.line",
  tui: async (api) => {
    const [line, setLine] = createSignal("")
    let [shown, isStale, isAsking] = [undefined, true, false]

    const refresh = () => {
      const session = api.route.current?.params?.sessionID ?? ""
      if (isAsking || (session === shown && !isStale)) return
      ;[shown, isStale, isAsking] = [session, false, true]
      const child = execFile(program, args, { timeout: 10000 }, (_, output) => {
        isAsking = false
        try {
          setLine(JSON.parse(output).line ?? "")
        } catch {
          setLine("")
        }
      })
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ hook_event_name: "StatusLine", session_id: session }))
    }

    for (const name of ["message.updated", "session.idle"]) api.event.on(name, () => (isStale = true))
    const timer = setInterval(refresh, 2000)
    timer.unref?.()
    api.lifecycle?.onDispose?.(() => clearInterval(timer))
    refresh()
    api.slots.register({ slots: { app_bottom: () => <text>{line() && `  ${line()}`}</text> } })
  },
}
