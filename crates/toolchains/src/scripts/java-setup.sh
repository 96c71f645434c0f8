# Links JAVA_HOME to the JDK, which older packages keep at the top of the prefix.
jdk=$prefix/lib/jvm
[ -d "$jdk" ] || jdk=$prefix
mkdir -p "${own%/*}"
ln -sfn "$jdk" "$own"
