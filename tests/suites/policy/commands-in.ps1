# Parses each text of the JSON array on standard input, and runs none. Prints a line for each: the names of its commands,
# or null if it has a mistake.
using namespace System.Management.Automation.Language
using namespace System.Text.Json

$reader = [IO.StreamReader]::new([Console]::OpenStandardInput(), [Text.Encoding]::UTF8)
$isCommand = { $args[0] -is [CommandAst] }
foreach ($text in [JsonDocument]::Parse($reader.ReadToEnd()).RootElement.EnumerateArray()) {
    $mistakes = $null
    $tree = [Parser]::ParseInput($text.GetString(), [ref] $null, [ref] $mistakes)
    $names = foreach ($command in $tree.FindAll($isCommand, $true)) {
        $name = $command.GetCommandName()
        if ($name) { '"' + [JsonEncodedText]::Encode($name, $null).ToString() + '"' }
    }
    [Console]::WriteLine($(if ($mistakes) { 'null' } else { '[' + ($names -join ',') + ']' }))
}
