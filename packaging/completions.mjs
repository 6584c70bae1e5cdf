// Completion scripts for the commands that commands.mjs describes.

const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
const spellings = ({ name, letter }) => (letter ? [`--${name}`, `-${letter}`] : [`--${name}`]);

function bashOffer({ choices, kind }) {
  if (choices) return `_hutch_offer -W ${quote(choices.join(' '))}`;
  return { file: '_hutch_offer_paths -f', folder: '_hutch_offer_paths -d' }[kind] ?? ':';
}

function bashCommand(command) {
  const values = command.flags
    .filter((flag) => flag.value)
    .map((flag) => `      ${spellings(flag).join(' | ')}) ${bashOffer(flag)}; return ;;\n`);
  const flags = bashOffer({ choices: command.flags.map(({ name }) => `--${name}`) });
  return `  ${command.name})
    case $previous in
${values.join('')}    esac
    if [[ $word == -* ]]; then ${flags}; else ${bashOffer(command)}; fi ;;
`;
}

export const bash = (commands) => `# bash completion for hutch
_hutch_offer() { mapfile -t COMPREPLY < <(compgen "$@" -- "$word"); }
_hutch_offer_paths() { compopt -o filenames 2>/dev/null; _hutch_offer "$@"; }

_hutch() {
  local word=$2 previous=$3
  COMPREPLY=()
  # bash splits --flag=value at the sign.
  [[ $word == = ]] && word=
  [[ $previous == = ]] && previous=\${COMP_WORDS[COMP_CWORD - 2]}
  if ((COMP_CWORD == 1)); then
    ${bashOffer({ choices: [...commands.map(({ name }) => name), '--help', '--version'] })}
    return
  fi
  case \${COMP_WORDS[1]} in
${commands.map(bashCommand).join('')}  esac
}
complete -F _hutch hutch
`;

function zshAction({ choices, kind }) {
  if (choices) return `(${choices.join(' ')})`;
  return { file: '_files', folder: '_files -/' }[kind] ?? ' ';
}

function zshCommand(command) {
  const escape = (text) => text.replace(/[\\[\]:]/g, '\\$&');
  const specs = command.flags.flatMap((flag) =>
    spellings(flag).map((spelling) => {
      const joiner = spelling.startsWith('--') ? '=' : '+';
      return flag.value
        ? `*${spelling}${joiner}[${escape(flag.help)}]:${escape(flag.value)}:${zshAction(flag)}`
        : `${spelling}[${escape(flag.help)}]`;
    }),
  );
  specs.push(`*:argument:${zshAction(command)}`);
  return `  ${command.name}) _arguments \\\n    ${specs.map(quote).join(' \\\n    ')} ;;\n`;
}

export const zsh = (commands) => `#compdef hutch
if ((CURRENT == 2)); then
  local -a subcommands=(
${commands.map(({ name, summary }) => `    ${quote(`${name}:${summary}`)}\n`).join('')}  )
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
${commands.map(zshCommand).join('')}esac
`;

function fishValue({ value, choices, kind }) {
  if (!value) return '';
  if (choices) return ` -x -a ${quote(choices.join(' '))}`;
  return { file: ' -r -F', folder: " -x -a '(__fish_complete_directories)'" }[kind] ?? ' -x';
}

function fishCommand({ name, summary, kind, flags }) {
  const within = `complete -c hutch -n '__hutch_command_is ${name}'`;
  return [
    `complete -c hutch -n __fish_use_subcommand -a ${name} -d ${quote(summary)}`,
    ...(kind ? [`${within} -F`] : []),
    ...flags.map((flag) => {
      const letter = flag.letter ? ` -s ${flag.letter}` : '';
      return `${within} -l ${flag.name}${letter}${fishValue(flag)} -d ${quote(flag.help)}`;
    }),
  ].join('\n');
}

export const fish = (commands) => `# fish completion for hutch
function __hutch_command_is
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]
end

complete -c hutch -f
${commands.map(fishCommand).join('\n')}
`;
