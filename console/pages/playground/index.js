// Running code by hand. It needs no model.

import { get, post } from "../../lib/api.js";
import { debounced, fill, h } from "../../lib/dom.js";
import { t, word } from "../../lib/language.js";
import { codeBlock } from "../../parts/code.js";
import { button, checkbox, field, select, tabs } from "../../parts/controls.js";
import { editor } from "../../parts/editor.js";
import { card, chips, pageHeading } from "../../parts/layout.js";
import { empty, loaded } from "../../parts/notices.js";
import { uploader } from "../../parts/uploads.js";
import { EXAMPLES } from "./examples.js";
import { OutputPanel } from "./running.js";
import { SessionPanel } from "./session.js";
import { curl, python, typescript } from "./snippets.js";
import { recallState, rememberState } from "./state.js";

/** @import { Profile, Visit } from "../../types.js" */
/** @import { State } from "./state.js" */

const SNIPPET_MILLISECONDS = 500;

/** @param {Visit} visit */
export function playgroundPage({ signal }) {
  const load = async () => {
    const { items } = await get("profiles");
    if (items.length === 0)
      return empty("policy", t("policy.noProfiles"), t("policy.noProfilesText"));
    return new Playground(items, signal).element;
  };
  return [pageHeading(t("page.playground"), t("playground.lead")), loaded(load)];
}

class Playground {
  state = recallState();
  save = () => rememberState(this.state);
  output = new OutputPanel();
  session = new SessionPanel(this.state, this.save);
  bench = h("section", { class: "card stack", "aria-label": t("code") });
  runner = h("span");
  snippets = h("div");
  isRunning = false;
  uploads = uploader(this.bench, (file) => this.change({ files: [...this.state.files, file] }));
  drawSnippetsSoon = debounced(SNIPPET_MILLISECONDS, () => this.drawSnippets());
  element = h(
    "div",
    "playground",
    this.bench,
    this.output.element,
    h("div", "stack", this.session.element, card(t("playground.snippets"), this.snippets)),
  );

  /**
   * @param {Profile[]} profiles
   * @param {AbortSignal} signal
   */
  constructor(profiles, signal) {
    this.profiles = profiles;
    this.signal = signal;
    this.change({});
    if (this.state.run) void this.attend(async () => this.state.run ?? "");
  }

  get profile() {
    return this.profiles.find(({ name }) => name === this.state.profile) ?? this.profiles[0];
  }

  /**
   * Applies a choice, and bends the others to what the profile allows.
   * @param {Partial<State>} choices
   */
  change(choices) {
    const state = Object.assign(this.state, choices);
    const { name, languages, allows_sessions, allows_inputs } = this.profile;
    state.profile = name;
    state.keepsState &&= allows_sessions;
    if (!allows_inputs) state.files = [];
    if (!languages.includes(state.language)) state.language = languages[0];
    if (state.language !== EXAMPLES.find(({ code }) => code === state.code)?.language) {
      const isUntouched = EXAMPLES.some(({ code }) => code === state.code);
      if (isUntouched)
        state.code = EXAMPLES.find(({ language }) => language === state.language)?.code ?? "";
    }
    this.save();
    this.drawBench();
    this.drawSnippets();
    const isObsolete = state.session && (!state.keepsState || state.session.profile !== name);
    (isObsolete ? this.session.end() : this.session.refresh()).catch((error) =>
      this.output.fail(error),
    );
  }

  drawBench() {
    const { state, profile } = this;
    /** @param {string} code */
    const onChange = (code) => {
      state.code = code;
      this.save();
      this.drawSnippetsSoon();
    };
    const files = state.files.map((file) => {
      const detach = () => this.change({ files: state.files.filter((other) => other !== file) });
      return [
        h("bdi", null, file.name),
        button(t("remove"), detach, { icon: "close", look: "bare" }),
      ];
    });
    const keeping = { disabled: !profile.allows_sessions, "data-key": "keep" };
    fill(
      this.bench,
      this.choices(),
      editor(state.code, state.language, { onChange, onRun: () => this.run() }),
      h("p", "caption keys", t("code.keys")),
      chips(files),
      this.uploads.elements,
      h(
        "div",
        "row",
        this.runner,
        profile.allows_inputs &&
          button(t("playground.attach"), this.uploads.choose, { icon: "clip", key: "attach" }),
        h("span", "grow"),
        checkbox(
          t(profile.allows_sessions ? "playground.keep" : "playground.cannotKeep"),
          state.keepsState,
          (keepsState) => this.change({ keepsState }),
          keeping,
        ),
      ),
    );
    this.drawRunner();
  }

  choices() {
    const { state, profile } = this;
    /** @type {(name: string, options: [string, string][], value: string, onChange: (value: string) => void) => HTMLElement} */
    const choice = (name, options, value, onChange) =>
      field(word("playground", name), select(options, value, onChange, { "data-key": name }));
    const examples = EXAMPLES.filter(({ language }) => profile.languages.includes(language));
    /** @param {string} name */
    const showExample = (name) => {
      const example = examples.find((example) => example.name === name);
      if (example)
        this.change({
          code: example.code,
          language: example.language,
          keepsState: example.keepsState ?? state.keepsState,
        });
    };
    /** @type {[string, string][]} */
    const named = examples.map(({ name }) => [name, word("example", name)]);
    return h(
      "div",
      "fields",
      choice(
        "profile",
        this.profiles.map(({ name }) => [name, name]),
        profile.name,
        (profile) => this.change({ profile }),
      ),
      choice(
        "language",
        profile.languages.map((name) => [name, word("language", name)]),
        state.language,
        (language) => this.change({ language }),
      ),
      choice(
        "example",
        [["", t("playground.choose")], ...named],
        examples.find(({ code }) => code === state.code)?.name ?? "",
        showExample,
      ),
    );
  }

  drawRunner() {
    const stop = () => this.state.run && post(`runs/${this.state.run}/cancel`);
    const control = this.isRunning
      ? button(t("stop"), stop, { icon: "stop", look: "caution", key: "run" })
      : button(t("playground.run"), () => this.run(), {
          icon: "play",
          look: "primary",
          key: "run",
        });
    fill(this.runner, control);
  }

  drawSnippets() {
    /** @type {(write: (state: State) => string, language: string) => () => HTMLElement} */
    const shown = (write, language) => () =>
      codeBlock(write(this.state), language, { isNumbered: false });
    const onChange = (/** @type {number} */ index) => (this.state.snippet = index);
    /** @type {[string, () => HTMLElement][]} */
    const all = [
      ["curl", shown(curl, "bash")],
      ["Python", shown(python, "python")],
      ["TypeScript", shown(typescript, "typescript")],
    ];
    fill(this.snippets, tabs(all, { first: this.state.snippet, onChange }));
  }

  run() {
    if (this.isRunning) return;
    const { code, language, profile, conversation, files, keepsState } = this.state;
    const body = { code, language, input_files: files.map((file) => file.id), background: true };
    this.state.run = null;
    void this.attend(async () => {
      const { id } = await (keepsState
        ? this.session.submit(body)
        : post("runs", { ...body, profile, conversation }));
      this.state.run = id;
      this.save();
      return id;
    });
    this.output.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  /** @param {() => Promise<string>} start Gives the run's id. */
  async attend(start) {
    this.isRunning = true;
    this.drawRunner();
    this.output.begin();
    const run = await start().then(
      (id) => this.output.watch(id, this.signal),
      (error) => this.output.fail(error),
    );
    this.isRunning = false;
    this.drawRunner();
    if (run) await this.session.refresh(run.variables);
  }
}
