# Fetches the archive of acs @VERSION@ for Windows, checks it, and runs `acs install` with the arguments given here.
# ACS_RELEASE_URL names another place that has the archive, such as a company's mirror.

# The block keeps these variables out of the session that pipes this script into Invoke-Expression.
& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'
    $name = 'acs-@VERSION@-x86_64-windows'
    $wanted = '@WINDOWS_CHECKSUM@'
    $url = if ($env:ACS_RELEASE_URL) { $env:ACS_RELEASE_URL } else { '@URL@' }

    $work = Join-Path ([IO.Path]::GetTempPath()) ([Guid]::NewGuid())
    $null = New-Item -ItemType Directory $work
    try {
        $archive = Join-Path $work "$name.zip"
        if ($url) {
            Invoke-WebRequest -UseBasicParsing -Uri "$($url.TrimEnd('/'))/$name.zip" -OutFile $archive
        } elseif ($PSScriptRoot -and (Test-Path -LiteralPath (Join-Path $PSScriptRoot "$name.zip"))) {
            Copy-Item -LiteralPath (Join-Path $PSScriptRoot "$name.zip") $archive
        } else {
            throw "put $name.zip beside this script, or set ACS_RELEASE_URL"
        }
        if ((Get-FileHash -Algorithm SHA256 -LiteralPath $archive).Hash -ne $wanted) {
            throw "$name.zip has the wrong checksum, so nothing was installed"
        }
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        [IO.Compression.ZipFile]::ExtractToDirectory($archive, $work)
        & (Join-Path $work "$name\bin\acs.exe") install @args
        if ($LASTEXITCODE -ne 0) {
            throw "acs install ended with status $LASTEXITCODE"
        }
    } finally {
        Remove-Item -Recurse -Force -LiteralPath $work -ErrorAction SilentlyContinue
    }
} @args
