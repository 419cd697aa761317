package freshness

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

var (
	now      = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	defaults = Controller{Refresh: 2 * time.Minute, Jitter: time.Minute}
	limits   = Limits{Margin: time.Minute, Operation: 30 * time.Minute}
)

func ago(d time.Duration) time.Time { return now.Add(-d) }

func TestJudge(t *testing.T) {
	const threshold, hour = 6 * time.Minute, time.Hour
	off := Controller{}
	for name, tc := range map[string]struct {
		app        Application
		controller *Controller
		state      v1alpha1.ApplicationState
		message    string
		pending    bool
	}{
		"at the threshold":           {app: Application{ReconciledAt: ago(threshold)}, state: "Fresh"},
		"past the threshold":         {app: Application{ReconciledAt: ago(threshold + time.Second)}, state: "Stale", message: "the limit is 6m0s"},
		"old when the agent starts":  {app: Application{ReconciledAt: ago(57 * hour), Seen: now}, state: "Stale"},
		"paused":                     {app: Application{Paused: true, ReconciledAt: ago(hour)}, controller: &Controller{Doubt: "none"}, state: "Paused"},
		"just resumed":               {app: Application{ReconciledAt: ago(hour), Resumed: ago(time.Second)}, state: "Unknown", pending: true},
		"resumed and not taken up":   {app: Application{ReconciledAt: ago(hour), Resumed: ago(2 * threshold)}, state: "Stale"},
		"new":                        {app: Application{Created: ago(time.Second)}, state: "Unknown", pending: true},
		"never reconciled":           {app: Application{Created: ago(hour)}, state: "NeverReconciled"},
		"no controller":              {app: Application{ReconciledAt: now}, controller: &Controller{Doubt: "no instance"}, state: "Unknown", message: "no instance"},
		"comparison fails":           {app: Application{ReconciledAt: now, Error: "no repo"}, state: "Erroring", message: "no repo"},
		"invalid spec stops the age": {app: Application{ReconciledAt: ago(hour), Error: "no project", InvalidSpec: true}, state: "Erroring"},
		"frozen after an error":      {app: Application{ReconciledAt: ago(hour), Error: "ignore cluster"}, state: "Stale", message: "ignore cluster"},
		"sync under way":             {app: Application{ReconciledAt: now, SyncStarted: ago(29 * time.Minute)}, state: "Fresh"},
		"sync stuck":                 {app: Application{ReconciledAt: now, SyncStarted: ago(hour), SyncMessage: "hook"}, state: "OperationStuck", message: "hook"},
		"sync never started":         {app: Application{ReconciledAt: now, SyncAsked: ago(hour)}, state: "OperationStuck"},
		"refresh off":                {app: Application{ReconciledAt: ago(hour)}, controller: &off, state: "Unknown", message: "refresh is off"},
		"refresh off, request stays": {app: Application{ReconciledAt: ago(hour), RefreshAsked: ago(hour)}, controller: &off, state: "Stale"},
		"controller ahead":           {app: Application{ReconciledAt: now.Add(hour), Seen: now}, state: "Unknown", message: "skew"},
		"controller ahead, frozen":   {app: Application{ReconciledAt: ago(time.Second), Seen: ago(hour)}, state: "Stale"},
		"controller behind":          {app: Application{ReconciledAt: ago(hour), Seen: now, Moved: true}, state: "Unknown", message: "skew"},
		"controller behind, frozen":  {app: Application{ReconciledAt: ago(2 * hour), Seen: ago(hour), Moved: true}, state: "Stale"},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.controller == nil {
				tc.controller = &defaults
			}
			verdict := Judge(tc.app, *tc.controller, limits, now)
			assert.Equal(t, tc.state, verdict.State)
			assert.Contains(t, verdict.Message, tc.message)
			assert.Equal(t, tc.pending, verdict.Pending)
		})
	}
}

// Whatever the controller's clock said, an Application that stops changing is never Fresh past the
// threshold, and once Stale its verdict stays the same, so that it causes no further write.
func TestAFrozenApplicationIsCaughtUnderAnySkew(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	within := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
	for range 2000 {
		c := Controller{Refresh: time.Second + within(time.Hour), Jitter: within(time.Hour)}
		app := Application{ReconciledAt: now.Add(within(48*time.Hour) - 24*time.Hour), Seen: now, Moved: random.IntN(2) == 0}
		due := now.Add(Threshold(c, limits) + time.Nanosecond)
		verdict := Judge(app, c, limits, due)
		require.Equal(t, v1alpha1.StateStale, verdict.State, "%+v %+v", app, c)
		require.Equal(t, verdict, Judge(app, c, limits, due.Add(within(100*time.Hour))))
	}
}
