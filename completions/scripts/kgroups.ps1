# PowerShell completion for kgroups. It evaluates nothing on the line.

Register-ArgumentCompleter -Native -CommandName (-split 'PROGRAMS') -ScriptBlock {
    param($word, $command, $cursor)

    $length = $cursor - $command.Extent.StartOffset
    $line = $command.Extent.Text.PadRight($length).Substring(0, $length)
    $variables = @(foreach ($mention in [regex]::Matches($line, '\$\{?([A-Za-z_]\w*)')) {
        $name = $mention.Groups[1].Value
        "$name=$(Get-Variable $name -Scope Global -ValueOnly -ErrorAction Ignore)"
    })

    $encoding = [Console]::OutputEncoding
    try {
        [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
        $env:TAB_LINE = $line
        $action, $candidates = & $command.GetCommandName() __tab powershell @variables 2>$null
    } finally {
        $env:TAB_LINE = $null
        [Console]::OutputEncoding = $encoding
    }

    # No result at all makes PowerShell complete files.
    if ($action -in 'files', 'folders') { return }
    if (-not $candidates) { return '' }
    foreach ($candidate in $candidates) {
        $text, $label, $help = $candidate.Split("`t")
        [Management.Automation.CompletionResult]::new($text, $label, 'ParameterValue', $help)
    }
}
