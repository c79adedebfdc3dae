// Finding the `afterword` program. An extension does not get the shell's PATH.
//
// Only absolute paths are tried, since a relative one could lead into the workspace.

import { accessSync, constants, readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";

const WINDOWS = process.platform === "win32";
const NAME = WINDOWS ? "afterword.exe" : "afterword";

export class NotInstalled extends Error {}

/**
 * A path as people paste it: with `~`, or in the quotes that Windows copies.
 * @param {string} given
 */
export function expanded(given) {
  const bare = given.trim().replace(/^"(.*)"$/, "$1");
  return bare.replace(/^~(?=[\\/]|$)/, homedir);
}

/** @param {string} setting */
export function findProgram(setting) {
  const chosen = expanded(setting);
  if (chosen && chosen !== "afterword") {
    if (isProgram(chosen)) return chosen;
    throw new NotInstalled(`The setting afterword.path is not a program's full path: ${chosen}`);
  }
  const found = usualFolders()
    .map((folder) => join(folder, NAME))
    .find(isProgram);
  if (found) return found;
  throw new NotInstalled("The afterword program was not found on this machine.");
}

/** @param {string} path */
export function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return isAbsolute(path) && statSync(path).isFile();
  } catch {
    return false;
  }
}

function usualFolders() {
  const { PATH = "", APPDATA = "", LOCALAPPDATA = "" } = process.env;
  const { UV_TOOL_BIN_DIR, PIPX_BIN_DIR, XDG_BIN_HOME } = process.env;
  const home = homedir();
  const tools = [UV_TOOL_BIN_DIR, PIPX_BIN_DIR, XDG_BIN_HOME, join(home, ".local", "bin")];
  const pythons = WINDOWS
    ? [join(APPDATA, "Python"), join(LOCALAPPDATA, "Programs", "Python")].flatMap((parent) =>
        inEachVersion(parent, "Scripts"),
      )
    : [
        "/opt/homebrew/bin",
        "/usr/local/bin",
        ...inEachVersion(join(home, "Library/Python"), "bin"),
        ...inEachVersion(join(home, ".pyenv/versions"), "bin"),
        ...["miniforge3", "miniconda3", "anaconda3"].map((conda) => join(home, conda, "bin")),
      ];
  return [...PATH.split(delimiter), ...tools, ...pythons].filter((folder) => folder !== undefined);
}

/**
 * @param {string} parent
 * @param {string} folder
 */
function inEachVersion(parent, folder) {
  try {
    return readdirSync(parent).map((version) => join(parent, version, folder));
  } catch {
    return [];
  }
}
