class AcsGate < Formula
  desc "@SUMMARY@"
  homepage "@HOMEPAGE@"
  version "@VERSION@"
  license "Apache-2.0"

@FORMULA_ARCHIVES@

  def install
    bin.install Dir["bin/*"]
    man1.install Dir["man/*.1"]
    bash_completion.install "completions/acs.bash" => "acs"
    zsh_completion.install "completions/_acs"
    fish_completion.install "completions/acs.fish"
    doc.install "README.md", "CHANGELOG.md", "THREAT_MODEL.md", "docs"
  end

  def caveats
    <<~TEXT
      Run `acs install` to gate your coding agents.
      Run `acs uninstall` before you remove this: a hook whose program is gone blocks every call.
    TEXT
  end

  test do
    assert_match "files.system", shell_output("#{bin}/acs check --text-only 'rm -rf ~'", 1)
  end
end
