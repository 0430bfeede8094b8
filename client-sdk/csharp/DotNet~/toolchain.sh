# shellcheck shell=bash
# Sourced by the scripts that build or run the C# SDK. It finds the .NET 8 SDK and Mono, or installs
# them from conda-forge into the user's cache.

csharp_projects=$(cd "${BASH_SOURCE[0]%/*}" && pwd)
csharp_output=$csharp_projects/../../../target/csharp
csharp_toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/roomwire/dotnet

export DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false
export DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
# No build server outlives its command.
export MSBUILDDISABLENODEREUSE=1 DOTNET_CLI_USE_MSBUILD_SERVER=0 UseSharedCompilation=false

if [ -x "$csharp_toolchain/bin/mono" ] || ! command -v dotnet >/dev/null || ! command -v mono >/dev/null; then
  # shellcheck source=.ci/install
  source "$csharp_projects/../../../.ci/install"
  from_conda "$csharp_toolchain/bin/mono" dotnet-sdk=8 mono=6.12
  export DOTNET_ROOT=$csharp_toolchain/lib/dotnet
  export PATH=$DOTNET_ROOT:$PATH:$csharp_toolchain/bin
fi

# Builds a project (Driver or Tests) if its sources have changed, and sets `csharp_command` to what
# runs it: on Mono if ROOMWIRE_CSHARP_RUNTIME is `mono`, and otherwise on .NET.
# shellcheck disable=SC2034 # The caller reads it.
csharp_prepare() {
  local program=$csharp_output/bin/$1/release/Roomwire.$1.dll
  if [ ! -f "$program" ] || [ -n "$(find "$csharp_projects/../Runtime" "$csharp_projects/$1" -newer "$program" -print -quit)" ]; then
    dotnet build --configuration Release --verbosity quiet "$csharp_projects/$1" >&2
    touch "$program"
  fi
  case ${ROOMWIRE_CSHARP_RUNTIME:-dotnet} in
    dotnet) csharp_command=(dotnet exec --runtimeconfig "$csharp_projects/tools.runtimeconfig.json" "$program") ;;
    mono) csharp_command=(mono "$program") ;;
    *) echo "csharp: ROOMWIRE_CSHARP_RUNTIME must be dotnet or mono" >&2 && exit 2 ;;
  esac
}
