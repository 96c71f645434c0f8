# Installs a package manager, at a version that the channel lacks, with the job's npm.
[ -e "$own/.ready" ] && exit
mkdir -p "$own"
cd "$own"
npm install --global --prefix "$own" --no-audit --no-fund --loglevel=error "$spec"
touch "$own/.ready"
